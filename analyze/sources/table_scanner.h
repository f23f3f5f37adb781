// Reads the tables of another tool's SQLite file, in which any table or column may be absent or damaged.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyze/sources/row_batch.h"
#include "analyze/sources/sqlite_source.h"
#include "schema/database.h"

namespace gpuinject::analyze {

// Gives the values of a row one after the other, in the order in which the columns were named.
class Row {
 public:
  Row(const Cell* cells, const char* text) : next_(cells), text_(text) {}

  // kUnknown for NULL and for an absent column.
  int64_t integer() {
    const Cell& cell = *next_++;
    return cell.type == Cell::Type::kInteger ? cell.value : converted(cell);
  }
  std::optional<double> real();
  // Empty unless the value is text.
  std::string_view text() {
    const Cell& cell = *next_++;
    return cell.type == Cell::Type::kText ? std::string_view(text_ + cell.value, cell.length) : "";
  }
  bool next_is_text() const { return next_->type == Cell::Type::kText; }

 private:
  int64_t converted(const Cell& cell) const;

  const Cell* next_;
  const char* text_;
};

class TableScanner {
 public:
  // Each entry is a column's name, or several with '|' between them, of which the first that exists is read.
  using Columns = std::initializer_list<std::string_view>;

  // `on_rows` is told the size of each batch of rows.
  TableScanner(const SqliteSource& source, std::function<void(int64_t)> on_rows);

  std::vector<std::string> table_names();
  bool has_table(const std::string& table) { return !column_names(table).empty(); }
  bool has_column(const std::string& table, std::string_view column);
  int64_t estimate_rows(const std::string& table);

  // Calls `visit` for each row, on this thread; a large table is read on another meanwhile.
  void scan(const std::string& table, Columns columns, const std::function<void(Row)>& visit);

  // Whether some of the file could not be read.
  bool is_damaged() const { return damaged_; }

 private:
  std::vector<std::string> column_names(const std::string& table);

  schema::Database database_;
  int64_t bytes_;
  std::function<void(int64_t)> on_rows_;
  bool damaged_ = false;
};

}  // namespace gpuinject::analyze
