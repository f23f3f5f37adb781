#pragma once

#include "analyze/output/report.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

Report ranks_report(const Trace& trace);

}  // namespace gpuinject::analyze
