#pragma once

#include "analyze/model/trace.h"
#include "analyze/render/perfetto/event_writer.h"

namespace gpuinject::analyze {

// Writes the selected records as torch.profiler would. With `merge_polls`, a run of polls is one event.
void write_chrome_events(const Trace& trace, bool merge_polls, TraceEventWriter& writer);

}  // namespace gpuinject::analyze
