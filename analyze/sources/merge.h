// Several traces as one database.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {

// Ends raw_trace.writer in a merged file. Such a file stands alone: it is not one more file of its run.
inline constexpr std::string_view kMergedMark = ", merged";

using TableChoice = std::function<bool(const std::string& table)>;

// Copies every table of `files` into the empty database `target`, with new ids and with times counted from
// the earliest origin. Tables that no other refers to stay empty where `is_needed` says so. Returns a
// sentence for each file that turns out to be damaged, and is left out.
std::vector<std::string> merge_traces(const TraceFiles& files, schema::Database& target,
                                      const TableChoice& is_needed = {});

}  // namespace gpuinject::analyze
