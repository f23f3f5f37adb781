#pragma once

#include <string>

#include "analyze/analysis/steps/steps.h"

namespace gpuinject::analyze {

struct MarkedSteps {
  std::string name;
  BigVector<Step> ranges;     // by start; those of different threads may overlap
  bool are_requests = false;  // between which a server has nothing to do
  bool are_called_steps = false;
  bool are_of_library = false;
};

// The occurrences of the range that marks the program's steps. Empty if there is none. Work launched in
// `set_up` is no evidence.
MarkedSteps marked_steps(const Trace& trace, const Process& process, const IntervalSet& set_up);

}  // namespace gpuinject::analyze
