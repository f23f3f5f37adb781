#include "schema/batch_inserter.h"

#include <utility>

namespace gpuinject::schema {
namespace {

constexpr size_t kRowsInBatch = 128;

}  // namespace

BatchInserter::BatchInserter(Database& database, std::string_view table, size_t columns)
    : database_(database), table_(table), columns_(columns), values_(columns * kRowsInBatch) {}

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
  if (used == 0) return;
  const bool full = used == values_.size();
  Statement& insert = full ? statement_for(kRowsInBatch, full_batch_) : statement_for(1, single_row_);
  const size_t stride = full ? used : columns_;
  for (size_t first = 0; first < used; first += stride) {
    for (size_t index = 0; index < stride; ++index) {
      insert.bind_at(static_cast<int>(index + 1), values_[first + index]);
    }
    insert.step();
  }
}

}  // namespace gpuinject::schema
