#pragma once

#include <vector>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// Short kernels that often follow each other directly on a stream.
struct KernelSequence {
  std::vector<Index> names;  // in Trace::operation_names
  int64_t count = 0;
  Time gpu_time = 0;
  Time launch_time = 0;  // in the launch calls that fusing it would remove: all but the first
};

// Of the operations issued in `time`. Those that would save most launches come first; no two share a pair of
// kernels.
std::vector<KernelSequence> frequent_sequences(const Trace& trace, const Process& process, Interval time);

}  // namespace gpuinject::analyze
