// Why some instances took longer than others.
#pragma once

#include <string>

#include "analyze/analysis/tail/breakdown.h"

namespace gpuinject::analyze {

inline constexpr std::string_view kUnknownRoot = "unknown";

struct Explanation {
  std::string_view root = kUnknownRoot;
  std::string_view title = "no cause found";  // the root in a few words
  std::string evidence;                       // "77.1 ms more waiting for a lock"
  Place place;                                // with no label if it is not known
  std::string holder;                         // of the lock or the GIL, where one thread stands out
};

// What is known of the slow instances beyond their breakdown.
struct Circumstances {
  bool are_requests = false;
  bool shares_threads = false;  // other instances were open on the same threads, so its work may be theirs
};

Explanation explain(const Places& places, const Process& process, const Breakdown& slow,
                    const Breakdown& usual, Circumstances circumstances);

}  // namespace gpuinject::analyze
