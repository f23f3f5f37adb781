// Owning handles for SQLite. Every failure is a DatabaseError.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "schema/records.h"

namespace gpuinject::schema {

class DatabaseError : public std::runtime_error {
 public:
  DatabaseError(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  // The primary result code, such as SQLITE_FULL.
  int code() const { return code_; }

 private:
  int code_;
};

// For use by one thread at a time.
class Database {
 public:
  // `flags` and `vfs` are those of sqlite3_open_v2.
  Database(const std::string& path, int flags, const char* vfs = nullptr);

  void execute(std::string_view script);
  // The first column of the first row, or kUnknown.
  int64_t query_integer(std::string_view sql);
  int64_t last_row_id() const { return sqlite3_last_insert_rowid(handle()); }
  sqlite3* handle() const { return handle_.get(); }

 private:
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> handle_{nullptr, &sqlite3_close_v2};
};

class Statement {
 public:
  Statement(Database& database, std::string_view sql);

  // Binds the parameters in order. Text and blobs must outlive the steps that follow. Text is made valid
  // UTF-8.
  template <class... Values>
  Statement& bind(const Values&... values) {
    sqlite3_reset(handle());
    int index = 0;
    (bind_at(++index, values), ...);
    return *this;
  }

  template <class... Values>
  void run(const Values&... values) {
    bind(values...);
    while (step()) {
    }
  }

  // True while there is a row. At the end, and on an error, the statement is reset.
  bool step();

  // NULL reads as kUnknown and as empty text.
  int64_t integer(int column) const;
  std::string_view text(int column) const;
  std::span<const uint8_t> blob(int column) const;
  sqlite3_stmt* handle() const { return handle_.get(); }

  void bind_at(int index, int64_t value) {
    check(value == kUnknown ? sqlite3_bind_null(handle(), index)
                            : sqlite3_bind_int64(handle(), index, value));
  }
  template <class Value>
  requires std::is_enum_v<Value> || std::is_integral_v<Value>
  void bind_at(int index, Value value) { bind_at(index, static_cast<int64_t>(value)); }
  void bind_at(int index, double value);
  void bind_at(int index, std::string_view value);
  void bind_at(int index, ExactText value);
  void bind_at(int index, std::span<const uint8_t> value);

 private:
  void check(int code) {
    if (code != SQLITE_OK) fail(code);
  }
  [[noreturn]] void fail(int code);

  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> handle_{nullptr, &sqlite3_finalize};
};

// `name` as a quoted SQL identifier.
std::string quote_identifier(std::string_view name);

}  // namespace gpuinject::schema
