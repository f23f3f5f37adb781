#pragma once

#include "analyze/output/report.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

enum class RangesBy : uint8_t { kTree, kName };

inline constexpr size_t kRangesShown = 30;

// Of a tree with more than `most_rows` rows, the heaviest are kept, with those that they are in.
Report ranges_report(const Trace& trace, RangesBy by = RangesBy::kTree, size_t most_rows = kRangesShown);

}  // namespace gpuinject::analyze
