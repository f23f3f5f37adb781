#pragma once

#include "analyze/output/report.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

// What the table "rows" holds. By name, the table "configs" follows it.
enum class KernelsBy : uint8_t { kName, kConfig, kLaunch, kSize };

Report kernels_report(const Trace& trace, KernelsBy by = KernelsBy::kName);

}  // namespace gpuinject::analyze
