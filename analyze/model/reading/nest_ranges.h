#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// Sorts a thread's ranges and gives each its parent.
void nest_ranges(Thread& thread);

}  // namespace gpuinject::analyze
