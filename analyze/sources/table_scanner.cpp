#include "analyze/sources/table_scanner.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <future>

#include "analyze/sources/batch_pipe.h"
#include "analyze/sources/table_pages.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kCellsInBatch = size_t{1} << 16;
constexpr size_t kTextBytesInBatch = size_t{1} << 20;
constexpr int kLongestValue = 16 << 20;
// A row takes a pointer and a header, so a table that gives more rows than this allows has looping pages.
constexpr int64_t kFewestBytesInRow = 5;
constexpr int64_t kRowsWorthAThread = 20'000;

Cell cell_of(sqlite3_value* value, RowBatch& batch) {
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_INTEGER) return {sqlite3_value_int64(value)};
  if (type == SQLITE_FLOAT)
    return {std::bit_cast<int64_t>(sqlite3_value_double(value)), 0, Cell::Type::kReal};
  const auto* characters = reinterpret_cast<const char*>(sqlite3_value_text(value));
  return characters == nullptr ? Cell{}
                               : batch.keep({characters, static_cast<size_t>(sqlite3_value_bytes(value))});
}

// One pass over a table.
struct Scan {
  schema::Database& database;
  const std::string& table;
  int64_t most_rows = 0;
  std::vector<size_t> columns;  // the table's number for each
  std::string select_list;
  std::function<bool(RowBatch&)> deliver;

  RowBatch batch;
  int64_t rows = 0;
  bool stopped = false;
  std::exception_ptr failure;

  void flush() {
    stopped |= !batch.cells.empty() && !deliver(batch);
    batch.cells.clear();
    batch.text.clear();
  }

  // False if no more are wanted.
  bool end_row() {
    stopped |= ++rows > most_rows;
    if (batch.cells.size() >= kCellsInBatch || batch.text.size() >= kTextBytesInBatch) flush();
    return !stopped;
  }

  // Rows come as the arguments of an SQL aggregate, which is much quicker than stepping a statement.
  static void collect_row(sqlite3_context* context, int count, sqlite3_value** values) {
    auto& scan = *static_cast<Scan*>(sqlite3_user_data(context));
    try {
      for (int index = 0; index < count; ++index)
        scan.batch.cells.push_back(cell_of(values[index], scan.batch));
      if (scan.end_row()) return;
    } catch (...) {
      scan.failure = std::current_exception();
    }
    sqlite3_result_error_code(context, SQLITE_ABORT);
  }

  bool query_the_rest() {
    sqlite3_create_function(database.handle(), "collect", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, this, nullptr,
                            collect_row, [](sqlite3_context*) {});
    const std::string from = schema::quote_identifier(table) + " NOT INDEXED";
    const std::string sql =
        fmt::format("SELECT collect({}) FROM {}", select_list,
                    rows == 0 ? from : fmt::format("(SELECT * FROM {} LIMIT -1 OFFSET {})", from, rows));
    const int code = sqlite3_exec(database.handle(), sql.c_str(), nullptr, nullptr, nullptr);
    if (failure) std::rethrow_exception(failure);
    return code == SQLITE_OK;
  }

  // False if the table could not be read to its end.
  bool run() {
    const bool whole = read_table_pages(database, table, columns, batch, [this] { return end_row(); }) ||
                       (!stopped && query_the_rest());
    flush();
    return whole;
  }

  bool run_on_thread() {
    BatchPipe<RowBatch> pipe;
    using Closer = std::unique_ptr<BatchPipe<RowBatch>, decltype([](auto* open) { open->close(); })>;
    const auto consume = std::exchange(deliver, [&](RowBatch& full) { return pipe.send(full); });
    std::future<bool> whole = std::async(std::launch::async, [&] {
      const Closer closer(&pipe);
      return run();
    });
    const Closer closer(&pipe);  // lets the reader end if `consume` throws
    for (RowBatch full; pipe.receive(full);) consume(full);
    return whole.get();
  }
};

bool same_name(std::string_view left, std::string_view right) {
  return left.size() == right.size() &&
         sqlite3_strnicmp(left.data(), right.data(), static_cast<int>(left.size())) == 0;
}

const std::string* find_column(const std::vector<std::string>& present, std::string_view choices) {
  while (true) {
    const size_t bar = choices.find('|');
    for (const std::string& name : present) {
      if (same_name(name, choices.substr(0, bar))) return &name;
    }
    if (bar == std::string_view::npos) return nullptr;
    choices.remove_prefix(bar + 1);
  }
}

}  // namespace

int64_t Row::converted(const Cell& cell) const {
  if (cell.type == Cell::Type::kReal) {
    const auto real = std::bit_cast<double>(cell.value);
    return std::abs(real) < static_cast<double>(schema::kLatestTime) ? std::llround(real) : schema::kUnknown;
  }
  int64_t number = schema::kUnknown;
  std::from_chars(text_ + cell.value, text_ + cell.value + cell.length, number);
  return number;
}

std::optional<double> Row::real() {
  const Cell& cell = *next_++;
  if (cell.type == Cell::Type::kReal) return std::bit_cast<double>(cell.value);
  if (cell.type == Cell::Type::kText || cell.value == schema::kUnknown) return std::nullopt;
  return static_cast<double>(cell.value);
}

TableScanner::TableScanner(const SqliteSource& source, std::function<void(int64_t)> on_rows)
    : database_(source.connect()), bytes_(source.bytes), on_rows_(std::move(on_rows)) {
  // The file must not get to run code of its own: only plain tables are read.
  sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_drop_modules(database_.handle(), nullptr);
  sqlite3_limit(database_.handle(), SQLITE_LIMIT_LENGTH, kLongestValue);
  try {
    database_.execute("SELECT count(*) FROM sqlite_master");
  } catch (const schema::DatabaseError& error) {
    if (error.code() != SQLITE_CORRUPT) throw;
    damaged_ = true;
    // Makes SQLite accept a file that is shorter than its header says, with what remains of its schema.
    database_.execute("PRAGMA writable_schema = ON");
  }
  database_.execute("PRAGMA cell_size_check = ON");
}

std::vector<std::string> TableScanner::table_names() {
  std::vector<std::string> names;
  for (schema::Statement table(database_, "SELECT name FROM sqlite_master"); table.step();)
    names.emplace_back(table.text(0));
  return names;
}

std::vector<std::string> TableScanner::column_names(const std::string& table) {
  std::vector<std::string> names;
  try {
    schema::Statement columns(database_, "PRAGMA table_info(" + schema::quote_identifier(table) + ")");
    while (columns.step()) names.emplace_back(columns.text(1));
  } catch (const schema::DatabaseError&) {
    damaged_ = true;
  }
  return names;
}

bool TableScanner::has_column(const std::string& table, std::string_view column) {
  return find_column(column_names(table), column) != nullptr;
}

int64_t TableScanner::estimate_rows(const std::string& table) {
  try {
    const int64_t last = database_.query_integer("SELECT max(rowid) FROM " + schema::quote_identifier(table));
    return std::clamp<int64_t>(last, 0, bytes_ / kFewestBytesInRow);
  } catch (const schema::DatabaseError&) {
    return 0;  // It is absent, or the scan will find the damage.
  }
}

void TableScanner::scan(const std::string& table, Columns columns, const std::function<void(Row)>& visit) {
  Scan scan{database_, table, bytes_ / kFewestBytesInRow};
  const std::vector<std::string> present = column_names(table);
  for (const std::string_view choices : columns) {
    const std::string* name = find_column(present, choices);
    scan.columns.push_back(name != nullptr ? name - present.data() : kAbsentColumn);
    scan.select_list +=
        (scan.select_list.empty() ? "" : ", ") + (name != nullptr ? schema::quote_identifier(*name) : "NULL");
  }
  if (std::ranges::count(scan.columns, kAbsentColumn) == std::ssize(columns)) return;
  scan.deliver = [&](const RowBatch& batch) {
    for (size_t first = 0; first < batch.cells.size(); first += columns.size()) {
      visit(Row(&batch.cells[first], batch.text.data()));
    }
    on_rows_(static_cast<int64_t>(batch.cells.size() / columns.size()));
    return true;
  };
  if (!(estimate_rows(table) >= kRowsWorthAThread ? scan.run_on_thread() : scan.run())) damaged_ = true;
}

}  // namespace gpuinject::analyze
