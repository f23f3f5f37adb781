// What --redact does. It works on copies, and whatever is written is made from those alone.
#pragma once

#include "analyze/reports/cluster/digest.h"
#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {

// Without arguments, source text, folders, host names and GPU ids. The findings stay the same.
TraceFiles redacted(const TraceFiles& files);
Digest redacted(Digest digest);

}  // namespace gpuinject::analyze
