#include "schema/database.h"

#include <mutex>

#include "schema/utf8.h"

namespace gpuinject::schema {
namespace {

DatabaseError last_error(sqlite3* database, int code) {
  constexpr int kPrimaryCodeMask = 0xff;
  return {code & kPrimaryCodeMask, database != nullptr ? sqlite3_errmsg(database) : sqlite3_errstr(code)};
}

// Memory statistics put one lock around every allocation of every connection.
void configure_library() {
  static std::once_flag once;
  std::call_once(once, [] { sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); });
}

}  // namespace

Database::Database(const std::string& path, int flags, const char* vfs) {
  configure_library();
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, vfs);
  handle_.reset(opened);
  if (code != SQLITE_OK) throw last_error(opened, code);
}

void Database::execute(std::string_view script) {
  const int code = sqlite3_exec(handle(), std::string(script).c_str(), nullptr, nullptr, nullptr);
  if (code != SQLITE_OK) throw last_error(handle(), code);
}

int64_t Database::query_integer(std::string_view sql) {
  Statement query(*this, sql);
  return query.step() ? query.integer(0) : kUnknown;
}

Statement::Statement(Database& database, std::string_view sql) {
  sqlite3_stmt* prepared = nullptr;
  const int code =
      sqlite3_prepare_v2(database.handle(), sql.data(), static_cast<int>(sql.size()), &prepared, nullptr);
  handle_.reset(prepared);
  if (code != SQLITE_OK) throw last_error(database.handle(), code);
}

bool Statement::step() {
  const int code = sqlite3_step(handle());
  if (code == SQLITE_ROW) return true;
  if (code != SQLITE_DONE) fail(code);
  sqlite3_reset(handle());
  return false;
}

int64_t Statement::integer(int column) const {
  return sqlite3_column_type(handle(), column) == SQLITE_NULL ? kUnknown
                                                              : sqlite3_column_int64(handle(), column);
}

std::string_view Statement::text(int column) const {
  const auto* characters = reinterpret_cast<const char*>(sqlite3_column_text(handle(), column));
  if (characters == nullptr) return {};
  return {characters, static_cast<size_t>(sqlite3_column_bytes(handle(), column))};
}

std::span<const uint8_t> Statement::blob(int column) const {
  const auto* bytes = static_cast<const uint8_t*>(sqlite3_column_blob(handle(), column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(handle(), column))};
}

void Statement::bind_at(int index, double value) { check(sqlite3_bind_double(handle(), index, value)); }

void Statement::bind_at(int index, std::string_view value) {
  if (value.empty()) return bind_at(index, kUnknown);
  bind_at(index, ExactText{value});
}

void Statement::bind_at(int index, ExactText value) {
  if (!is_utf8(value.text)) {
    const std::string text = valid_utf8(value.text);
    return check(
        sqlite3_bind_text64(handle(), index, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
  }
  const char* characters = value.text.empty() ? "" : value.text.data();
  check(sqlite3_bind_text64(handle(), index, characters, value.text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Statement::bind_at(int index, std::span<const uint8_t> value) {
  check(sqlite3_bind_blob64(handle(), index, value.data(), value.size(), SQLITE_STATIC));
}

void Statement::fail(int code) {
  const DatabaseError error = last_error(sqlite3_db_handle(handle()), code);
  sqlite3_reset(handle());
  throw DatabaseError(error);
}

std::string quote_identifier(std::string_view name) {
  std::string quoted = "\"";
  for (const char character : name) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

}  // namespace gpuinject::schema
