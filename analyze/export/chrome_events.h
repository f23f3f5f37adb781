#pragma once

#include "analyze/export/trace_events.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

// Writes the selected records as torch.profiler would. With `merge_polls`, a run of polls is one event.
void write_chrome_events(const Trace& trace, bool merge_polls, TraceEventWriter& writer);

}  // namespace gpuinject::analyze
