#pragma once

#include <span>
#include <string>
#include <vector>

namespace gpuinject::analyze {

// A readable name of at most 60 characters for each of the distinct, demangled `names`, in their order. No
// two are the same.
std::vector<std::string> short_kernel_names(std::span<const std::string> names);

}  // namespace gpuinject::analyze
