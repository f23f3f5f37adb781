// The results of CUDA calls.
#pragma once

#include <string>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// Whether a call's result is an error, rather than an answer such as "not ready".
bool is_failure(const Site& site);
// "cudaLaunchKernel returned error 9, invalid configuration (cudaErrorInvalidConfiguration)"
std::string describe_result(const CallName& call, int64_t result);

}  // namespace gpuinject::analyze
