// Deletes the names, stacks, threads and other descriptions that no record refers to any more.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "schema/database.h"
#include "schema/intern_cache.h"

namespace gpuinject::inject {

class CatalogSweeper {
 public:
  // Those who have ids in memory.
  struct Holders {
    // Takes the rows that are still needed out of the set.
    std::function<void(schema::UnusedRows&)> spare;
    std::function<void(const schema::UnusedRows&)> forget;
  };

  // Unless `drops_records`, only threads can fall out of use.
  CatalogSweeper(schema::Database& database, bool drops_records);

  // With every record in the database. It reads the records only for a table that has grown.
  void sweep(const Holders& holders);

 private:
  struct Table {
    std::string name;
    int64_t least_growth = 0;
    int64_t rows = 0;      // after the last sweep
    int64_t last_row = 0;  // likewise
  };

  schema::UnusedRows find_unused(const std::string& table);
  void keep_callers(schema::UnusedRows& unused);

  schema::Database& database_;
  std::vector<Table> tables_;
};

}  // namespace gpuinject::inject
