#pragma once

#include "analyze/output/report.h"
#include "analyze/timeline/timeline.h"

namespace gpuinject::analyze {

// What the table "rows" counts kernels by.
enum class HistogramBy : uint8_t { kName, kDuration, kTime, kStep };

Report histogram_report(const Trace& trace, const Timeline& timeline, HistogramBy by = HistogramBy::kName,
                        bool whole_stacks = false);

}  // namespace gpuinject::analyze
