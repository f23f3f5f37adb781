#pragma once

#include "analyze/analysis/diagnosis/process_analysis.h"

namespace gpuinject::analyze {

// About how much shorter the main part would be with no tracer: the replay, less a measured cost for each
// record.
Time estimate_tracer_cost(const ProcessAnalysis& analysis);

}  // namespace gpuinject::analyze
