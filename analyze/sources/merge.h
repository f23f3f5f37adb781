// Several traces as one database.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyze/base/error.h"
#include "analyze/sources/trace_files.h"
#include "schema/format.h"

namespace gpuinject::analyze {

using schema::kMergedMark;

// Begins the note about a file that could not be merged.
inline constexpr std::string_view kLeftOutOfMerge = "Left out of this merged file: ";

// A failure of a file that is read, as opposed to one of the database that is written.
struct DamagedTrace : UserError {
  using UserError::UserError;
};

using TableChoice = std::function<bool(const std::string& table)>;

// Copies every table of `files` into the empty database `target`, with new ids and with times counted from
// the earliest origin. Tables that no other refers to stay empty where `is_needed` says so. Returns a
// sentence for each file that turns out to be damaged, and is left out.
std::vector<std::string> merge_traces(const TraceFiles& files, schema::Database& target,
                                      const TableChoice& is_needed = {});

// `files` merged into a temporary file, which `edit` may change, under the path `name`. Each
// file's correlation ids are raised by its entry in `id_offsets`, if it has one. Throws DamagedTrace.
std::shared_ptr<const TraceFile> edited_copy(const std::vector<std::shared_ptr<const TraceFile>>& files,
                                             const std::string& name,
                                             const std::function<void(schema::Database&)>& edit,
                                             std::span<const int64_t> id_offsets = {});

}  // namespace gpuinject::analyze
