// What kernels do and what limits them, for the summary and the kernels report.
#pragma once

#include "analyze/model/totals.h"
#include "analyze/reports/kernel_groups.h"

namespace gpuinject::analyze {

// Kernel time by role, the longest first.
Table roles_table(const Trace& trace, const std::vector<Totals>& operations);
// The same in one line, unless no kernel has a known role.
void add_roles_line(Report& report, const Trace& trace, const std::vector<Totals>& operations);

// Adds columns to `names`, which has a row for each group; and with `in_text` the tables of roles and of
// limits.
void add_roles_and_limits(Report& report, Table& names, const Trace& trace,
                          const std::vector<KernelGroup>& groups, bool in_text);

}  // namespace gpuinject::analyze
