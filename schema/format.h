// What makes a SQLite file a trace.
#pragma once

#include <cstdint>
#include <span>

#include "schema/database.h"
#include "schema/embedded_file.h"

namespace gpuinject {

// The files under schema/v*/, named like "v1/views.sql".
std::span<const EmbeddedFile> schema_files();

namespace schema {

inline constexpr int kFormatVersion = 1;           // PRAGMA user_version
inline constexpr int kApplicationId = 0x47505549;  // PRAGMA application_id: "GPUI"

// Lays out an empty database as a trace, in one transaction. Call it before choosing WAL mode, which fixes
// the page size.
void create_trace(Database& database, int64_t origin_unix_ns);

}  // namespace schema
}  // namespace gpuinject
