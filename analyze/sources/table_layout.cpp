#include "analyze/sources/table_layout.h"

#include <fmt/core.h>

#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

TableLayout layout_of(schema::Database& database, const std::string& table) {
  TableLayout layout{table, {}};
  schema::Statement columns(database,
                            "SELECT c.name, c.pk, k.\"table\", c.type FROM pragma_table_info(?1) c "
                            "LEFT JOIN pragma_foreign_key_list(?1) k ON k.\"from\" = c.name ORDER BY c.cid");
  columns.bind(table);
  while (columns.step()) {
    const std::string name(columns.text(0));
    const bool is_key = columns.integer(1) != 0;
    layout.columns.push_back({.name = name,
                              .id_of = is_key ? table : std::string(columns.text(2)),
                              .is_key = is_key,
                              .is_instant = name == "start_ns" || name == "end_ns" || name == "time_ns",
                              .is_text = columns.text(3) == "TEXT"});
  }
  return layout;
}

std::vector<TableLayout> read_layouts() {
  schema::Database empty(":memory:", SQLITE_OPEN_READWRITE);
  schema::create_trace(empty, 0);
  std::vector<TableLayout> layouts;
  schema::Statement tables(empty,
                           "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'raw_*'");
  while (tables.step()) {
    const std::string table(tables.text(0));
    if (empty.query_integer("SELECT count(*) FROM " + table) == 0) layouts.push_back(layout_of(empty, table));
  }
  return layouts;
}

}  // namespace

const std::vector<TableLayout>& record_tables() {
  static const std::vector<TableLayout> layouts = read_layouts();
  return layouts;
}

void shift_times(schema::Database& trace, int64_t shift_ns) {
  for (const TableLayout& table : record_tables()) {
    for (const ColumnLayout& column : table.columns) {
      if (!column.is_instant) continue;
      schema::Statement(trace, fmt::format("UPDATE {0} SET {1} = {1} + ?", table.name, column.name))
          .run(shift_ns);
    }
  }
  schema::Statement(trace, "UPDATE raw_trace SET origin_unix_ns = origin_unix_ns - ?").run(shift_ns);
}

}  // namespace gpuinject::analyze
