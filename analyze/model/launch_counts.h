// What became of a process's selected launches of kernels.
#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct LaunchCounts {
  int64_t all = 0;
  int64_t failed = 0;
  int64_t captured = 0;             // into a graph, so not run
  BigVector<Index> without_kernel;  // the calls that succeeded, and yet no kernel was recorded
  const Call* first_failed = nullptr;
};

LaunchCounts count_launches(const Trace& trace, const Process& process);

}  // namespace gpuinject::analyze
