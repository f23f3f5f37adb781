#pragma once

#include "analyze/analysis/timeline/waits.h"

namespace gpuinject::analyze {

// What some threads were doing, taken together: each instant goes to launching, else to waiting, else to
// another call. The sets are disjoint, and what they leave is outside CUDA.
struct HostActivity {
  IntervalSet launching;  // with the short gaps between launches
  IntervalSet waiting;
  IntervalSet other_calls;

  bool empty() const { return launching.empty() && waiting.empty() && other_calls.empty(); }
  HostActivity operator|(const HostActivity& other) const;
};

// Of the threads that submit work, or else of all the others.
HostActivity host_activity(const Process& process, const Waits& waits, bool submitting_threads);

}  // namespace gpuinject::analyze
