#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// Gives each operation the origin that the trace supports: the recorded one, one carried from the same launch
// in another step, or the operator that its kernel's name or its range tells. Also folds the modules' paths.
void complete_origins(Trace& trace);

}  // namespace gpuinject::analyze
