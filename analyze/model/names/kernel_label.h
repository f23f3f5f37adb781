#pragma once

#include <string>
#include <string_view>

namespace gpuinject::analyze {

// What a kernel does and to which type, such as "mul<bf16> (strided)". It depends on this name alone, so
// different kernels can have the same label; it may be long, and holds the name's bytes unchecked.
std::string kernel_label(std::string_view name);

}  // namespace gpuinject::analyze
