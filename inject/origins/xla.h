// Reads what XLA says of an instruction, in the ranges that it opens around the instruction's launches.
#pragma once

#include "inject/nvtx/open_ranges.h"
#include "inject/stacks/python_stack.h"

namespace gpuinject::inject {

// The innermost range of an instruction, or null.
const OpenRanges::Range* xla_instruction(const OpenRanges& ranges);
// Fills in the origin, and returns the stack with which JAX traced the instruction.
PythonStack describe_xla(const OpenRanges& ranges, const OpenRanges::Range& instruction,
                         schema::Origin& origin);

}  // namespace gpuinject::inject
