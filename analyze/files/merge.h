// Several traces as one database.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analyze/files/trace_files.h"

namespace gpuinject::analyze {

// Ends raw_trace.writer in a merged file. Such a file stands alone: it is not one more file of its run.
inline constexpr std::string_view kMergedMark = ", merged";

// Copies every table of `files` into the empty database `target`, with new ids and with times counted from
// the earliest origin. Processes are numbered from 1 in the order of the files.
void merge_traces(const TraceFiles& files, schema::Database& target);

}  // namespace gpuinject::analyze
