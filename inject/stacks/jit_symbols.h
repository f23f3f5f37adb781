#pragma once

#include <cstdint>
#include <map>

#include "inject/stacks/debug_info.h"

namespace gpuinject::inject {

// Describes addresses in generated code from the perf map or jitdump file that the runtime writes for
// profilers. Where an address has been used twice, the later code counts.
void describe_generated_code(std::map<uintptr_t, CodePlace>& places);

}  // namespace gpuinject::inject
