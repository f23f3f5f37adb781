// What each command says about one run, as data. NAME_report is in NAME_report.cpp. Some make their rows as
// they are printed, so the run must outlive the report. With `whole_stacks`, each place gets a call stack.
#pragma once

#include "analyze/analysis/operators/operators.h"
#include "analyze/analysis/run.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

struct Scenario;
struct Tail;

// How every report begins: with what the trace lacks, and the JSON fields `complete` and `wall_ns`.
Report start_report(const Trace& trace);

Report summary_report(const Run& run, bool whole_stacks);
Report stalls_report(const Run& run, bool whole_stacks);
Report gaps_report(const Run& run, bool whole_stacks);
Report steps_report(const Run& run);
// Text gives `most_in_full` instances a paragraph each, or with 0 a table.
Report slowest_report(const Run& run, const Tail& tail, size_t most_in_full);
Report ranks_report(const Run& run);
Report memory_report(const Run& run, bool whole_stacks = false);
// With `calls`, each call has a row too.
Report events_report(const Trace& trace, bool calls = false);
// With an empty scenario, it tries a few changes of its own.
Report whatif_report(const Run& run, const Scenario& scenario);

// These choose what the table "rows" has a row for.
enum class ApiBy : uint8_t { kName, kThread };
Report api_report(const Trace& trace, ApiBy by = ApiBy::kName);

enum class HistogramBy : uint8_t { kName, kDuration, kTime, kStep };
Report histogram_report(const Run& run, HistogramBy by, bool whole_stacks = false);

enum class KernelsBy : uint8_t { kName, kConfig, kLaunch, kSize };
Report kernels_report(const Run& run, KernelsBy by = KernelsBy::kName);

Report operators_report(const Run& run, OperatorsBy by, bool whole_stacks = false);

enum class RangesBy : uint8_t { kTree, kName };
inline constexpr size_t kRangesShown = 30;
// Of a tree with more than `most_rows` rows, the heaviest are kept, with those that they are in.
Report ranges_report(const Trace& trace, RangesBy by = RangesBy::kTree, size_t most_rows = kRangesShown);

// The tables that SQL offers too.
Table findings_table(const Trace& trace, const std::vector<Finding>& findings);
Table steps_table(const Run& run, Index process);

// "pageable", "pinned", "device" and so on; null where unknown.
Value memory_kind_name(MemoryKind kind);

}  // namespace gpuinject::analyze
