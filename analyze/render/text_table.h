#pragma once

#include <string>
#include <vector>

#include "analyze/render/render.h"

namespace gpuinject::analyze {

// The header and then a line for each of `rows`, fitted to the terminal and safe to print on it.
// A table that is too wide comes in several parts.
std::vector<std::vector<std::string>> lay_out_table(const std::vector<Column>& columns,
                                                    const std::vector<Row>& rows, const Terminal& terminal);

}  // namespace gpuinject::analyze
