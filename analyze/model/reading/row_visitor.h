#pragma once

#include <exception>
#include <string_view>

#include "analyze/base/progress.h"
#include "schema/database.h"

namespace gpuinject::analyze {

class VisitedRow {
 public:
  explicit VisitedRow(sqlite3_value** values) : values_(values) {}

  // kUnknown for NULL.
  int64_t operator[](int column) const {
    const int64_t value = sqlite3_value_int64(values_[column]);
    return value != 0 || sqlite3_value_type(values_[column]) != SQLITE_NULL ? value : schema::kUnknown;
  }
  std::span<const uint8_t> blob(int column) const {
    const auto* bytes = static_cast<const uint8_t*>(sqlite3_value_blob(values_[column]));
    return {bytes, static_cast<size_t>(sqlite3_value_bytes(values_[column]))};
  }

 private:
  sqlite3_value** values_;
};

// Runs a query of the form `SELECT visit(a, b, ...) FROM table`, calling `visit` with each row. An aggregate
// function gets its rows in half the time that a cursor does.
template <class Visit>
void visit_rows(schema::Database& database, std::string_view sql, Progress& progress, Visit visit) {
  constexpr int64_t kRowsPerReport = 1 << 16;
  struct State {
    Visit& visit;
    Progress& progress;
    int64_t rows = 0;
    std::exception_ptr failure;
  } state{visit, progress};
  const auto step = [](sqlite3_context* context, int /*columns*/, sqlite3_value** values) {
    State& shared = *static_cast<State*>(sqlite3_user_data(context));
    try {
      shared.visit(VisitedRow(values));
      if (++shared.rows % kRowsPerReport == 0) shared.progress.advance(kRowsPerReport);
    } catch (...) {
      shared.failure = std::current_exception();
      sqlite3_result_error(context, "stopped", -1);
    }
  };
  const int code = sqlite3_create_function_v2(
      database.handle(), "visit", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &state, nullptr, step,
      [](sqlite3_context*) {}, nullptr);
  if (code != SQLITE_OK) throw schema::DatabaseError(code, sqlite3_errstr(code));
  try {
    schema::Statement(database, sql).run();
  } catch (const schema::DatabaseError&) {
    if (state.failure) std::rethrow_exception(state.failure);
    throw;
  }
}

}  // namespace gpuinject::analyze
