#pragma once

#include "analyze/output/report.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

// With `calls`, each call has a row too. Rows are made as they are printed, so `trace` must outlive the
// report.
Report events_report(const Trace& trace, bool calls = false);

}  // namespace gpuinject::analyze
