#pragma once

#include "analyze/output/report.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

Report memory_report(const Trace& trace, bool whole_stacks = false);

// "pageable", "pinned", "device" and so on; null where unknown.
Value memory_kind_name(MemoryKind kind);

}  // namespace gpuinject::analyze
