// What `summary` and `slowest` both say of latencies and capture windows.
#pragma once

#include "analyze/analysis/tail/tail.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

// "300 requests take 2.39 ms (median); …", and the same as JSON fields after `prefix`. False if there are
// none.
bool add_latencies(Report& report, const Tail& tail, const std::string& prefix);
// A line for each of the roots that cost the slow instances most.
void add_tail_roots(Report& report, const Tail& tail);
// A line on how the capture windows compare, if there are several.
void add_window_line(Report& report, const Tail& tail);
Table windows_table(const Run& run, const Tail& tail);

// "77.1 ms more waiting for a lock; meanwhile thread 'reload' …"
std::string describe_evidence(const Explanation& why);

}  // namespace gpuinject::analyze
