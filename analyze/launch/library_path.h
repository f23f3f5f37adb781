#pragma once

#include <string>

namespace gpuinject::analyze {

// libgpuinject.so: beside this program, or in ../lib or ../lib64. Throws UserError if it is in none.
std::string tracer_library_path();

// Whether CUDA_INJECTION64_PATH names some other tool.
bool another_tool_is_injected();

}  // namespace gpuinject::analyze
