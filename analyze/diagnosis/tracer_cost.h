#pragma once

#include "analyze/diagnosis/subject.h"

namespace gpuinject::analyze {

// About how much shorter the focus would be with no tracer: the replay, less a measured cost for each record.
Time estimate_tracer_cost(const Subject& subject);

}  // namespace gpuinject::analyze
