// PyTorch's operators are recorded in a few steps only. A launch of another step gets the origin of the
// recorded launches that follow the same run of kernels, as far as those agree with each other. It gets their
// shapes only if the grids around it are theirs too.
#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

void carry_origins(Trace& trace);

}  // namespace gpuinject::analyze
