#pragma once

#include "analyze/model/trace.h"
#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {

// The records of the files, in order and linked, on the clocks that recorded them. The filter only spares
// the reading of what it leaves out: apply_filter is still to come. Throws a UserError if nothing can be
// read.
Trace read_trace(const TraceFiles& files, const Filter& filter);

}  // namespace gpuinject::analyze
