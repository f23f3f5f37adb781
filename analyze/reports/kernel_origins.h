// Where the kernels of each name mostly come from, for the summary and the kernels report.
#pragma once

#include "analyze/analysis/operators/operators.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

// The end of its module's path and the function that it is in, such as "self_attn, repeat_kv"; else its line.
std::string place_in_short(const OperatorRow& row);

// Adds columns to a table whose rows are for these of Trace::operation_names. Text shows one of them, which
// comes before the column `before`.
void add_origin_columns(Table& table, std::string_view before, const std::vector<OperatorRow>& main_origins,
                        const std::vector<Index>& names);

}  // namespace gpuinject::analyze
