#pragma once

#include <string_view>

namespace gpuinject::analyze {

// Whether a kernel exchanges data with other GPUs, told by its demangled name.
bool is_collective(std::string_view kernel);

}  // namespace gpuinject::analyze
