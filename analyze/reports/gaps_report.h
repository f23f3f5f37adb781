#pragma once

#include "analyze/output/report.h"
#include "analyze/timeline/timeline.h"

namespace gpuinject::analyze {

Report gaps_report(const Trace& trace, const Timeline& timeline, bool whole_stacks);

}  // namespace gpuinject::analyze
