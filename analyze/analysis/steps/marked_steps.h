#pragma once

#include <string>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// The occurrences of the NVTX range that marks the program's steps, and its `name`. Empty if there is none.
BigVector<Interval> marked_steps(const Trace& trace, const Process& process, std::string& name);

}  // namespace gpuinject::analyze
