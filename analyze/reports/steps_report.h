#pragma once

#include "analyze/output/report.h"
#include "analyze/timeline/timeline.h"

namespace gpuinject::analyze {

// Of the process with the most GPU work. The trace and the timeline must outlive the report.
Report steps_report(const Trace& trace, const Timeline& timeline);

}  // namespace gpuinject::analyze
