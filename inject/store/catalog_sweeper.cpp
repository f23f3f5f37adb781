#include "inject/store/catalog_sweeper.h"

#include <fmt/core.h>

#include <algorithm>

namespace gpuinject::inject {

using schema::Statement;

CatalogSweeper::CatalogSweeper(schema::Database& database, bool drops_records) : database_(database) {
  constexpr int64_t kLeastGrowth = 256;
  // A stream is described once, and a framework's pools hold hundreds that are idle for long.
  constexpr int64_t kLeastGrowthOfStreams = 4096;
  if (drops_records) {
    // Each comes before those that it refers to.
    for (const char* name : {"raw_origin", "raw_label", "raw_site", "raw_launch_config", "raw_kernel_name",
                             "raw_stack", "raw_frame", "raw_module", "raw_string"})
      tables_.push_back({name, kLeastGrowth});
    tables_.push_back({"raw_stream", kLeastGrowthOfStreams});
  }
  tables_.push_back({"raw_thread", kLeastGrowth});
}

schema::UnusedRows CatalogSweeper::find_unused(const std::string& table) {
  schema::UnusedRows unused{table};
  // The legacy default stream orders the others, so its description must stay.
  Statement rows(database_,
                 fmt::format("SELECT id FROM {}{}", table, table == "raw_stream" ? " WHERE kind != 3" : ""));
  while (rows.step()) unused.ids.insert(rows.integer(0));
  Statement references(database_, R"(
    SELECT t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k
    WHERE t.type = 'table' AND k."table" = ?1 AND t.name != ?1)");
  for (references.bind(table); references.step();) {
    Statement used(database_,
                   fmt::format("SELECT DISTINCT {} FROM {}", references.text(1), references.text(0)));
    while (used.step()) unused.ids.erase(used.integer(0));
  }
  return unused;
}

// A stack's caller has a lower id, so one pass finds them all.
void CatalogSweeper::keep_callers(schema::UnusedRows& unused) {
  for (Statement stack(database_, "SELECT id, caller_id FROM raw_stack ORDER BY id DESC"); stack.step();) {
    if (!unused.has(stack.integer(0))) unused.ids.erase(stack.integer(1));
  }
}

void CatalogSweeper::sweep(const Holders& holders) {
  for (Table& table : tables_) {
    const auto last_row = [&] {
      return database_.query_integer("SELECT coalesce(max(id), 0) FROM " + table.name);
    };
    if (last_row() - table.last_row < std::max(table.least_growth, table.rows / 8)) continue;
    schema::UnusedRows unused = find_unused(table.name);
    holders.spare(unused);
    if (table.name == "raw_stack") keep_callers(unused);
    holders.forget(unused);
    Statement remove(database_, fmt::format("DELETE FROM {} WHERE id = ?", table.name));
    for (const int64_t id : unused.ids) remove.run(id);
    table.rows = database_.query_integer("SELECT count(*) FROM " + table.name);
    table.last_row = last_row();
  }
}

}  // namespace gpuinject::inject
