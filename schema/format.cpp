#include "schema/format.h"

#include <fmt/core.h>

namespace gpuinject::schema {

void create_trace(Database& database, int64_t origin_unix_ns) {
  database.execute(
      fmt::format("PRAGMA page_size = 8192; BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {};",
                  kApplicationId, kFormatVersion));
  for (const char* name : {"v1/tables.sql", "v1/views.sql", "v1/stacks.sql"}) {
    database.execute(embedded_text(schema_files(), name));
  }
  Statement insert_byte(database, "INSERT INTO raw_byte VALUES (?, ?)");
  for (int value = 0; value <= UINT8_MAX; ++value) {
    const auto byte = static_cast<uint8_t>(value);
    insert_byte.run(value, std::span<const uint8_t>(&byte, 1));
  }
  Statement(database, "INSERT INTO raw_trace VALUES (?, ?)")
      .run(origin_unix_ns, "gpuinject " GPUINJECT_VERSION);
  database.execute("COMMIT");
}

}  // namespace gpuinject::schema
