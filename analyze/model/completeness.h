// How a program failed and what its trace lacks, in words for the first lines of every report.
#pragma once

#include <string>
#include <vector>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct Completeness {
  bool complete = true;  // every file could be read, and every process ended in order
  bool lossless = true;  // no record is known to be missing
  std::vector<std::string> warnings;
  size_t failures = 0;  // so many of the first warnings say that the program failed
};

Completeness check_completeness(const Trace& trace);

inline constexpr std::string_view kHowToSeeInGraphs = "trace their nodes, as 'run --graphs sampled' does";
// Whether the selection has launches of graphs whose kernels are not known.
bool has_whole_graphs(const Trace& trace);

// For a selection with no kernel in it, a sentence that says why. Otherwise empty.
std::string why_no_kernels(const Trace& trace);

}  // namespace gpuinject::analyze
