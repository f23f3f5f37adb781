#include "analyze/reports/report.h"

#include "analyze/model/completeness.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {

Value known(int64_t value) { return value == schema::kUnknown ? Value() : Value(value); }

Value known(const std::string& text) { return text.empty() ? Value() : Value(text); }

Report start_report(const Trace& trace) {
  Completeness completeness = check_completeness(trace);
  Report report{.warnings = std::move(completeness.warnings), .failures = completeness.failures};
  report.set("complete", completeness.complete);
  report.set("lossless", completeness.lossless);
  report.set("failed", completeness.failures > 0);
  report.set("wall_ns", trace.wall());
  return report;
}

bool for_each_row(const Table& table, size_t limit, const std::function<void(const Row&)>& visit) {
  size_t visited = 0;
  for (const Row& row : table.rows) {
    if (visited++ == limit) return true;
    visit(row);
  }
  for (Row row; table.next_row && table.next_row(row); row.clear()) {
    if (visited++ == limit) return true;
    visit(row);
  }
  return false;
}

}  // namespace gpuinject::analyze
