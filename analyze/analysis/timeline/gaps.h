#pragma once

#include <functional>

#include "analyze/analysis/timeline/timeline.h"

namespace gpuinject::analyze {

// A stretch of the window in which a GPU was idle. Its parts sum to its length, and tell what the submitting
// threads of `process` were doing.
struct Gap {
  Interval time;
  Index gpu = 0;
  Index process = 0;             // whose work ends the gap; at the end of the window, whose work ran last
  Index next_operation = kNone;  // that work
  Time tracer = 0;
  Time launching = 0;
  Time waiting = 0;
  Time other_calls = 0;
  Time outside_cuda = 0;
};

// Visits the gaps that the filters select, GPU by GPU and in time order. Holes in the trace are not gaps.
void for_each_gap(const Trace& trace, const Timeline& timeline, const std::function<void(const Gap&)>& visit);

}  // namespace gpuinject::analyze
