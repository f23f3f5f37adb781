// What makes a SQLite file a trace. The format only grows: v1/ is format 1, and each later folder adds tables
// and views, or replaces a view with one that has more columns. A table never changes.
#pragma once

#include <span>

#include "schema/database.h"
#include "schema/embedded_file.h"

namespace gpuinject {

// The files under schema/v*/, named like "v1/views.sql".
std::span<const EmbeddedFile> schema_files();

namespace schema {

inline constexpr int kFormatVersion = 2;           // PRAGMA user_version
inline constexpr int kApplicationId = 0x47505549;  // PRAGMA application_id: "GPUI"

// Ends raw_trace.writer in a merged file. Such a file stands alone: it is not one more file of its run.
inline constexpr std::string_view kMergedMark = ", merged";

// Lays out an empty database as a trace, in one transaction. Call it before choosing WAL mode, which fixes
// the page size.
void create_trace(Database& database, int64_t origin_unix_ns);

// The scripts that make a connection to a trace look like one to a trace of today's format. They add what the
// file lacks as temporary tables and views, so the file is not written.
struct Upgrade {
  std::string tables;
  std::string views;
};
// Throws a DatabaseError if a table of format 1 is missing.
Upgrade upgrade_of(Database& trace);

// The sentence after "-- To record:" above a table's definition. Empty for a table that every trace fills.
std::string_view how_to_record(std::string_view table);

}  // namespace schema

}  // namespace gpuinject
