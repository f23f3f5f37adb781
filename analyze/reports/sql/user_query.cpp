#include "analyze/reports/sql/user_query.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyze/base/error.h"
#include "analyze/base/suggest.h"
#include "analyze/reports/sql/reference.h"
#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kRowsInText = 100;

constexpr const char* kReadOnly =
    "sql only reads. To change a trace or write a file, make a copy with 'export --to sqlite' and open that "
    "with "
    "sqlite3, or redirect the output of --format csv.";

constexpr const char* kInspectingPragmas[] = {"table_info",      "table_xinfo", "table_list",
                                              "index_list",      "index_info",  "foreign_key_list",
                                              "integrity_check", "quick_check"};
// With a value, these would set it.
constexpr const char* kPropertyPragmas[] = {"user_version", "application_id",  "page_count",   "page_size",
                                            "encoding",     "compile_options", "function_list"};
constexpr const char* kUnsafeFunctions[] = {"load_extension", "fts3_tokenizer"};

bool is_among(const char* name, std::span<const char* const> names) {
  return std::any_of(names.begin(), names.end(),
                     [&](const char* one) { return sqlite3_stricmp(one, name) == 0; });
}

// Denies what SQLite counts as read-only although it has effects. Writes are caught by sqlite3_stmt_readonly,
// because table functions such as json_each ask for permission to write as they start.
int authorize(void* tables, int action, const char* first, const char* second, const char* /*database*/,
              const char* /*view*/) {
  switch (action) {
    case SQLITE_READ:
      static_cast<std::set<std::string>*>(tables)->emplace(first);
      return SQLITE_OK;
    case SQLITE_PRAGMA:
      return is_among(first, kInspectingPragmas) || (second == nullptr && is_among(first, kPropertyPragmas))
                 ? SQLITE_OK
                 : SQLITE_DENY;
    case SQLITE_FUNCTION:
      return is_among(second, kUnsafeFunctions) ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_ATTACH:
    case SQLITE_DETACH:
    case SQLITE_TRANSACTION:
    case SQLITE_SAVEPOINT:
      return SQLITE_DENY;
    default:
      return SQLITE_OK;
  }
}

// For "no such table: X" and "no such column: X".
std::string suggest_name(std::string_view message) {
  const bool is_table = message.starts_with("no such table");
  if (!is_table && !message.starts_with("no such column")) return "";
  std::vector<std::string> names;
  for (const ViewReference& view : view_references()) {
    if (is_table) names.push_back(view.name);
    for (const ColumnReference& column : view.columns) {
      if (!is_table) names.push_back(column.name);
    }
  }
  const std::string typed(message.substr(message.find_last_of(" .") + 1));
  // A column of another view is no slip of the fingers.
  return std::find(names.begin(), names.end(), typed) != names.end() ? "" : did_you_mean(typed, names);
}

Value value_of(sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return sqlite3_value_int64(value);
  if (type == SQLITE_FLOAT) return sqlite3_value_double(value);
  const void* start = type == SQLITE_TEXT ? sqlite3_value_text(value) : sqlite3_value_blob(value);
  const std::string_view bytes(static_cast<const char*>(start),
                               static_cast<size_t>(sqlite3_value_bytes(value)));
  if (type == SQLITE_TEXT) return bytes;
  std::string hexadecimal;
  for (const unsigned char byte : bytes) hexadecimal += fmt::format("{:02x}", byte);
  return hexadecimal;
}

}  // namespace

UserQuery::UserQuery(schema::Database& database, const std::string& sql, std::string path)
    : database_(database), path_(std::move(path)) {
  sqlite3_limit(database.handle(), SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_set_authorizer(database.handle(), authorize, &tables_);
  const std::unique_ptr<sqlite3,
                        decltype([](sqlite3* handle) { sqlite3_set_authorizer(handle, nullptr, nullptr); })>
      until_prepared(database.handle());
  prepare(sql);
}

void UserQuery::prepare(const std::string& sql) {
  for (const char* rest = sql.c_str(); *rest != '\0';) {
    sqlite3_stmt* prepared = nullptr;
    const int code = sqlite3_prepare_v2(database_.handle(), rest, -1, &prepared, &rest);
    decltype(statement_) statement(prepared, &sqlite3_finalize);
    if (code != SQLITE_OK) fail(code);
    if (!statement) continue;  // a comment, or a spare semicolon
    if (sqlite3_stmt_readonly(prepared) == 0 || sqlite3_column_count(prepared) == 0)
      throw UserError(kReadOnly);
    if (statement_)
      throw UserError("sql takes one statement. Run the command once for each, or join them with WITH.");
    statement_ = std::move(statement);
  }
  if (!statement_)
    throw UserError("the query is empty. Try: sql 'SELECT name, count(*) FROM kernels GROUP BY name'");
}

void UserQuery::fail(int code) const {
  const std::string message = sqlite3_errmsg(database_.handle());
  const bool writes = message.starts_with("cannot modify") || message.starts_with("not authorized");
  if (code == SQLITE_AUTH || code == SQLITE_READONLY || writes) throw UserError(kReadOnly);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_IOERR || code == SQLITE_BUSY ||
      code == SQLITE_FULL) {
    throw UserError(describe_failure(path_, schema::DatabaseError(code, message)));
  }
  throw UserError(
      fmt::format("the query failed: {}.{}\n'gpuanalyze schema' lists the views and their columns.", message,
                  suggest_name(message)));
}

bool UserQuery::fetch(Row& row) {
  const int code = sqlite3_step(statement_.get());
  if (code == SQLITE_DONE) return false;
  if (code != SQLITE_ROW) fail(code);
  for (int column = 0; column < sqlite3_column_count(statement_.get()); ++column) {
    row.push_back(value_of(sqlite3_column_value(statement_.get(), column)));
  }
  return true;
}

Table UserQuery::results() {
  Table table{.text_rows = kRowsInText};
  Row first;
  if (fetch(first)) {
    table.rows.push_back(first);
    table.next_row = [this](Row& row) { return fetch(row); };
  }
  std::set<std::string> keys{""};
  for (int column = 0; column < sqlite3_column_count(statement_.get()); ++column) {
    // A join can give two columns one name, and JSON would keep only one of them.
    const std::string name = sqlite3_column_name(statement_.get(), column);
    std::string key = name;
    for (int copy = 2; !keys.insert(key).second; ++copy) key = fmt::format("{}_{}", name, copy);
    const bool is_text = !first.empty() && std::holds_alternative<std::string>(first[column].data);
    table.columns.push_back({key, key, is_text ? Unit::kText : Unit::kPlain});
  }
  return table;
}

}  // namespace gpuinject::analyze
