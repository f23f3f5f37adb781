#pragma once

#include <string>
#include <string_view>

namespace gpuinject::schema {

// The C++ spelling of a mangled name, or the name itself where it is not one. Needs up to 4 MB of stack.
std::string demangle(std::string_view name);

}  // namespace gpuinject::schema
