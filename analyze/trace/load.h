#pragma once

#include <string>

#include "analyze/files/trace_files.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

// These throw a UserError if nothing can be read, or if a filter matches nothing.
Trace load_trace(const std::string& path, const Filter& filter = {});
Trace load_trace(const TraceFiles& files, const Filter& filter = {});

}  // namespace gpuinject::analyze
