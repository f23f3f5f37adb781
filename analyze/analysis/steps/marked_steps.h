#pragma once

#include <string>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct MarkedSteps {
  std::string name;
  BigVector<Interval> ranges;  // by start; those of different threads may overlap
  bool are_requests = false;   // between which a server has nothing to do
};

// The occurrences of the range that marks the program's steps. Empty if there is none. Work launched in
// `set_up` is no evidence.
MarkedSteps marked_steps(const Trace& trace, const Process& process, const IntervalSet& set_up);

}  // namespace gpuinject::analyze
