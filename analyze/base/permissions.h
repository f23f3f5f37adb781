#pragma once

#include <string>

#include "analyze/base/descriptor.h"

namespace gpuinject::analyze {

// Lets those, and only those, use `replacement` who may use the file at `path`, if there is one.
void copy_permissions(const std::string& path, const Descriptor& replacement);

}  // namespace gpuinject::analyze
