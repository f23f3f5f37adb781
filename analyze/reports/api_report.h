#pragma once

#include "analyze/output/report.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

enum class ApiBy : uint8_t { kName, kThread };

Report api_report(const Trace& trace, ApiBy by = ApiBy::kName);

}  // namespace gpuinject::analyze
