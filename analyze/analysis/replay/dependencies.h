#pragma once

#include "analyze/analysis/timeline/timeline.h"

namespace gpuinject::analyze {

// What an operation had to wait for on the GPU.
struct Dependency {
  enum class Reason : uint8_t {
    kNone,
    kEvent,
    kLegacyStream,
    kInferred,  // it started late, just as the other ended: an edge of a graph, or a GPU that was full
  };

  Index in_stream = kNone;
  Index other = kNone;      // of those on other streams, the one that ended last
  Index on_engine = kNone;  // copies in one direction share an engine
  Reason reason{};
  float share_of_gpu = 0;  // kept, since each replay asks
};

// For each of the process's operations.
BigVector<Dependency> find_dependencies(const Trace& trace, const Process& process,
                                        const Completions& completions);

}  // namespace gpuinject::analyze
