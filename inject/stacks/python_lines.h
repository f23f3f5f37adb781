#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuinject::inject {

// The line of an instruction according to a code object's co_linetable: 0 where the instruction belongs to no
// line, and nothing where the table does not cover it. Instructions are counted in units of two bytes.
std::optional<int> python_line(int minor_version, std::string_view table, int first_line,
                               int64_t instruction);

}  // namespace gpuinject::inject
