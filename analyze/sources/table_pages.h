// Decodes a table's rows straight from the pages of its file, which takes about a third of the time that a
// query does. It knows only plain rows on sound pages, and leaves all from the first other one to SQLite.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "analyze/sources/row_batch.h"
#include "schema/database.h"

namespace gpuinject::analyze {

// Adds the rows to `batch`, in the table's order. `columns` are the table's numbers for the batch's columns.
// `go_on` is called after each row. Returns whether all rows were read.
bool read_table_pages(schema::Database& database, const std::string& table, std::span<const size_t> columns,
                      RowBatch& batch, const std::function<bool()>& go_on);

}  // namespace gpuinject::analyze
