#pragma once

#include <string>

#include "analyze/files/trace_files.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

// Results that are stored beside the records, or joined with those of other files, need the recorded times.
enum class HostClocks : uint8_t { kAligned, kAsRecorded };

// These throw a UserError if nothing can be read, or if a filter matches nothing.
Trace load_trace(const std::string& path, const Filter& filter = {});
Trace load_trace(const TraceFiles& files, const Filter& filter = {},
                 HostClocks clocks = HostClocks::kAligned);

}  // namespace gpuinject::analyze
