#include "schema/format.h"

#include <fmt/core.h>

#include <array>
#include <map>

namespace gpuinject::schema {

namespace {

constexpr std::array kFirstFormat = {"v1/tables.sql", "v1/views.sql", "v1/stacks.sql"};

void define_first_format(Database& database) {
  for (const char* name : kFirstFormat) database.execute(embedded_text(schema_files(), name));
}

void define_additions(Database& database) {
  for (const EmbeddedFile& file : schema_files()) {
    if (!file.name.starts_with("v1/")) database.execute(file.text);
  }
}

using Definitions = std::map<std::string, std::string>;  // the CREATE statement of each table and view

Definitions definitions_in(Database& database) {
  Definitions definitions;
  for (Statement row(database, "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view')");
       row.step();)
    definitions.emplace(row.text(0), row.text(1));
  return definitions;
}

}  // namespace

Upgrade upgrade_of(Database& trace) {
  static const auto formats = [] {
    Database empty(":memory:", SQLITE_OPEN_READWRITE);
    define_first_format(empty);
    const Definitions first = definitions_in(empty);
    define_additions(empty);
    return std::pair(first, definitions_in(empty));
  }();
  constexpr std::string_view kCreate = "CREATE ";
  const Definitions present = definitions_in(trace);
  Upgrade upgrade;
  for (const auto& [name, sql] : formats.second) {
    const auto found = present.find(name);
    const bool is_table = sql.starts_with("CREATE TABLE");
    if (found != present.end() && (is_table || found->second == sql)) continue;
    if (is_table && formats.first.contains(name))
      throw DatabaseError(SQLITE_CORRUPT, "it has no table " + name);
    (is_table ? upgrade.tables : upgrade.views) += fmt::format("CREATE TEMP {};", sql.substr(kCreate.size()));
  }
  return upgrade;
}

std::string_view how_to_record(std::string_view table) {
  constexpr std::string_view kMark = "-- To record: ";
  for (const EmbeddedFile& file : schema_files()) {
    const size_t end = file.text.find(fmt::format("\nCREATE TABLE {} (", table));
    if (end == std::string_view::npos) continue;
    const size_t start = file.text.rfind('\n', end - 1) + 1;
    const std::string_view line = file.text.substr(start, end - start);
    if (line.starts_with(kMark)) return line.substr(kMark.size());
  }
  return {};
}

void create_trace(Database& database, int64_t origin_unix_ns) {
  database.execute(
      fmt::format("PRAGMA page_size = 8192; BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {};",
                  kApplicationId, kFormatVersion));
  define_first_format(database);
  define_additions(database);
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
