#include "analyze/reports/report_start.h"

#include "analyze/trace/completeness.h"

namespace gpuinject::analyze {

Report start_report(const Trace& trace) {
  Completeness completeness = check_completeness(trace);
  Report report{.warnings = std::move(completeness.warnings)};
  report.set("complete", completeness.complete);
  report.set("lossless", completeness.lossless);
  report.set("wall_ns", trace.wall());
  return report;
}

}  // namespace gpuinject::analyze
