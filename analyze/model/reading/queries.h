#pragma once

#include <string_view>

namespace gpuinject::analyze {

// The statement under "-- name: NAME" in a file of this folder.
std::string_view named_query(std::string_view file, std::string_view name);

}  // namespace gpuinject::analyze
