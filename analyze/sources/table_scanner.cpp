#include "analyze/sources/table_scanner.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <future>

#include "analyze/sources/batch_pipe.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kCellsInBatch = size_t{1} << 16;
constexpr size_t kTextBytesInBatch = size_t{1} << 20;
constexpr int kLongestValue = 16 << 20;
// A row takes a pointer and a header, so a table that gives more rows than this allows has looping pages.
constexpr int64_t kFewestBytesInRow = 5;
constexpr int64_t kRowsWorthAThread = 20'000;

struct Batch {
  std::vector<Cell> cells;
  std::string text;
};

// Receives rows as the arguments of an SQL aggregate, which is much quicker than stepping a statement.
struct Collector {
  size_t width = 0;
  std::vector<size_t> places;  // of each argument in the row
  int64_t rows_left = 0;
  std::function<bool(Batch&)> deliver;
  Batch batch;
  std::exception_ptr failure;

  bool flush() {
    const bool wanted = batch.cells.empty() || deliver(batch);
    batch.cells.clear();
    batch.text.clear();
    return wanted;
  }

  void store(sqlite3_value* value, Cell& cell) {
    const int type = sqlite3_value_type(value);
    if (type == SQLITE_INTEGER) {
      cell.value = sqlite3_value_int64(value);
    } else if (type == SQLITE_FLOAT) {
      cell = {std::bit_cast<int64_t>(sqlite3_value_double(value)), 0, Cell::Type::kReal};
    } else if (type != SQLITE_NULL) {
      const auto* characters = reinterpret_cast<const char*>(sqlite3_value_text(value));
      if (characters == nullptr) return;
      const auto length = static_cast<uint32_t>(sqlite3_value_bytes(value));
      cell = {static_cast<int64_t>(batch.text.size()), length, Cell::Type::kText};
      batch.text.append(characters, length);
    }
  }

  int add(sqlite3_value** values) {
    if (--rows_left < 0) return SQLITE_CORRUPT;
    const size_t first = batch.cells.size();
    batch.cells.resize(first + width);
    for (size_t index = 0; index < places.size(); ++index)
      store(values[index], batch.cells[first + places[index]]);
    const bool full = batch.cells.size() >= kCellsInBatch || batch.text.size() >= kTextBytesInBatch;
    return !full || flush() ? SQLITE_OK : SQLITE_ABORT;
  }
};

void collect_row(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  auto& collector = *static_cast<Collector*>(sqlite3_user_data(context));
  int code = SQLITE_ABORT;
  try {
    code = collector.add(values);
  } catch (...) {
    collector.failure = std::current_exception();
  }
  if (code != SQLITE_OK) sqlite3_result_error_code(context, code);
}

// False if the table could not be read to its end.
bool run_scan(schema::Database& database, const std::string& sql, Collector& collector) {
  sqlite3_create_function(database.handle(), "collect", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &collector,
                          nullptr, collect_row, [](sqlite3_context*) {});
  const int code = sqlite3_exec(database.handle(), sql.c_str(), nullptr, nullptr, nullptr);
  if (collector.failure) std::rethrow_exception(collector.failure);
  collector.flush();
  return code == SQLITE_OK;
}

bool run_scan_on_thread(schema::Database& database, const std::string& sql, Collector& collector) {
  BatchPipe<Batch> pipe;
  using Closer = std::unique_ptr<BatchPipe<Batch>, decltype([](auto* open) { open->close(); })>;
  const auto consume = std::exchange(collector.deliver, [&](Batch& batch) { return pipe.send(batch); });
  std::future<bool> whole = std::async(std::launch::async, [&] {
    const Closer closer(&pipe);
    return run_scan(database, sql, collector);
  });
  const Closer closer(&pipe);  // lets the reader end if `consume` throws
  for (Batch batch; pipe.receive(batch);) consume(batch);
  return whole.get();
}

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

std::string TableScanner::select_list(const std::string& table, Columns columns,
                                      std::vector<size_t>& places) {
  const std::vector<std::string> present = column_names(table);
  std::string list;
  for (size_t place = 0; place < columns.size(); ++place) {
    const std::string* name = find_column(present, columns.begin()[place]);
    if (name == nullptr) continue;
    list += (list.empty() ? "" : ", ") + schema::quote_identifier(*name);
    places.push_back(place);
  }
  return list;
}

void TableScanner::scan(const std::string& table, Columns columns, const std::function<void(Row)>& visit,
                        std::string_view condition) {
  Collector collector{.width = columns.size(), .rows_left = bytes_ / kFewestBytesInRow};
  const std::string list = select_list(table, columns, collector.places);
  if (list.empty()) return;
  collector.deliver = [&](const Batch& batch) {
    for (size_t first = 0; first < batch.cells.size(); first += columns.size()) {
      visit(Row(&batch.cells[first], batch.text.data()));
    }
    on_rows_(static_cast<int64_t>(batch.cells.size() / columns.size()));
    return true;
  };
  const std::string sql = fmt::format("SELECT collect({}) FROM {} NOT INDEXED WHERE {}", list,
                                      schema::quote_identifier(table), condition);
  const auto run = estimate_rows(table) >= kRowsWorthAThread ? run_scan_on_thread : run_scan;
  if (!run(database_, sql, collector)) damaged_ = true;
}

}  // namespace gpuinject::analyze
