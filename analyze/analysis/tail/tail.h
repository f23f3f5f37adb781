// The slow instances of a run and its slower capture windows, each with its root.
#pragma once

#include <optional>

#include "analyze/analysis/tail/explanation.h"
#include "analyze/analysis/tail/instances.h"

namespace gpuinject::analyze {

struct SlowInstance {
  Index process = 0;
  Index index = 0;  // among the instances of that process
  Step instance;
  std::string name;
  Time typical = 0;
  Explanation why;
  std::string difference;  // by kernel and by call
};

struct CaptureWindow {
  Interval time;
  int64_t instances = 0;
  Time median = 0;
  Time longest = 0;
  // If it is clearly slower than an earlier one: which, and why.
  std::optional<size_t> slower_than;
  Explanation why;
};

struct Tail {
  InstanceSet instances;
  int64_t slow_count = 0;
  std::vector<SlowInstance> slow;      // the slowest first, up to kMostSlowInstances
  std::vector<CaptureWindow> windows;  // of the main process, if it has several
};

Tail find_tail(const Run& run);

}  // namespace gpuinject::analyze
