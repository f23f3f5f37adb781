#include "schema/batch_inserter.h"

#include <utility>

namespace gpuinject::schema {
namespace {

constexpr size_t kRowsInBatch = 128;

}  // namespace

BatchInserter::BatchInserter(Database& database, std::string_view table, size_t columns)
    : database_(database),
      table_(table),
      columns_(columns),
      values_(columns * kRowsInBatch),
      bound_(values_.size(), kUnknown) {}

Statement& BatchInserter::statement_for(size_t rows, std::optional<Statement>& cached) {
  if (cached) return *cached;
  std::string row = "(?";
  for (size_t column = 1; column < columns_; ++column) row += ",?";
  // OR FAIL spares SQLite a statement journal for each batch.
  std::string sql = "INSERT OR FAIL INTO " + table_ + " VALUES " + row + ")";
  for (size_t index = 1; index < rows; ++index) sql += "," + row + ")";
  return cached.emplace(database_, sql);
}

void BatchInserter::flush() {
  const size_t used = std::exchange(used_, 0);
  if (used == values_.size()) return insert_full_batch();
  for (size_t first = 0; first < used; first += columns_) {
    Statement& insert = statement_for(1, single_row_);
    for (size_t index = 0; index < columns_; ++index)
      insert.bind_at(static_cast<int>(index + 1), values_[first + index]);
    insert.step();
  }
}

// A statement keeps its values, and many columns hardly change, such as the stream or those that are NULL.
void BatchInserter::insert_full_batch() {
  Statement& insert = statement_for(kRowsInBatch, full_batch_);
  for (size_t index = 0; index < values_.size(); ++index) {
    if (values_[index] == bound_[index]) continue;
    insert.bind_at(static_cast<int>(index + 1), values_[index]);
    bound_[index] = values_[index];
  }
  insert.step();
}

}  // namespace gpuinject::schema
