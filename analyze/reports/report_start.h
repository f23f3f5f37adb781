#pragma once

#include "analyze/output/report.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

// How every report begins: with what the trace lacks, and the JSON fields `complete` and `wall_ns`.
Report start_report(const Trace& trace);

}  // namespace gpuinject::analyze
