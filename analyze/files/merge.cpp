#include "analyze/files/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analyze/files/table_layout.h"
#include "analyze/support/error.h"
#include "analyze/support/progress.h"
#include "schema/batch_inserter.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

using schema::Database;
using schema::Statement;

using IdOffsets = std::map<std::string, int64_t>;

int64_t origin_of(Database& trace) { return trace.query_integer("SELECT origin_unix_ns FROM raw_trace"); }

IdOffsets highest_ids(Database& target) {
  IdOffsets offsets;
  for (const TableLayout& table : record_tables()) {
    for (const ColumnLayout& column : table.columns) {
      if (!column.is_key) continue;
      offsets[table.name] =
          target.query_integer(fmt::format("SELECT coalesce(max({}), 0) FROM {}", column.name, table.name));
    }
  }
  return offsets;
}

std::string select_shifted(const TableLayout& table, const IdOffsets& offsets, int64_t shift_ns) {
  std::string list;
  for (const ColumnLayout& column : table.columns) {
    int64_t offset = column.is_instant ? shift_ns : 0;
    if (!column.id_of.empty()) offset = offsets.at(column.id_of);
    list += (list.empty() ? "" : ", ") + schema::quote_identifier(column.name);
    if (offset != 0) list += fmt::format(" + {}", offset);
  }
  return fmt::format("SELECT {} FROM {}", list, table.name);
}

// Rows of integers, which are nearly all, go in batches.
class TableCopier {
 public:
  TableCopier(Database& target, const TableLayout& table)
      : batches_(target, table.name, table.columns.size()),
        single_(target, insert_statement(table)),
        integers_(table.columns.size()) {}

  void add(const Statement& row) {
    if (read_integers(row)) {
      for (const int64_t value : integers_) batches_.add(value);
      return;
    }
    batches_.flush();  // keeps the order of rows
    for (int column = 0; column < static_cast<int>(integers_.size()); ++column) {
      sqlite3_bind_value(single_.handle(), column + 1, sqlite3_column_value(row.handle(), column));
    }
    single_.step();
  }

  void flush() { batches_.flush(); }

 private:
  static std::string insert_statement(const TableLayout& table) {
    std::string sql = "INSERT INTO " + table.name + " VALUES (?";
    for (size_t column = 1; column < table.columns.size(); ++column) sql += ",?";
    return sql + ")";
  }

  bool read_integers(const Statement& row) {
    for (size_t column = 0; column < integers_.size(); ++column) {
      sqlite3_value* value = sqlite3_column_value(row.handle(), static_cast<int>(column));
      const int type = sqlite3_value_type(value);
      if (type != SQLITE_INTEGER && type != SQLITE_NULL) return false;
      integers_[column] = type == SQLITE_NULL ? schema::kUnknown : sqlite3_value_int64(value);
    }
    return true;
  }

  schema::BatchInserter batches_;
  Statement single_;
  std::vector<int64_t> integers_;
};

// Runs a step of reading, and blames the file if it fails.
template <class Read>
auto reading(const TraceFile& file, Read read) {
  try {
    return read();
  } catch (const schema::DatabaseError& error) {
    throw UserError(describe_failure(file.path(), error));
  }
}

void append_trace(const TraceFile& file, Database& target, const TableChoice& is_needed, Progress& progress) {
  Database source = reading(file, [&] { return file.connect(); });
  // One transaction gives one moment of a file that is still growing.
  source.execute("BEGIN");
  const int64_t shift_ns = reading(file, [&] { return origin_of(source); }) - origin_of(target);
  const IdOffsets offsets = highest_ids(target);
  for (const TableLayout& table : record_tables()) {
    progress.advance(1);
    if (is_needed && !offsets.contains(table.name) && !is_needed(table.name)) continue;
    Statement rows =
        reading(file, [&] { return Statement(source, select_shifted(table, offsets, shift_ns)); });
    TableCopier copier(target, table);
    while (reading(file, [&] { return rows.step(); })) copier.add(rows);
    copier.flush();
  }
}

}  // namespace

void merge_traces(const TraceFiles& files, Database& target, const TableChoice& is_needed) {
  int64_t origin = std::numeric_limits<int64_t>::max();
  for (const auto& file : files.files) {
    origin = std::min(origin, reading(*file, [&] {
                        Database source = file->connect();
                        return origin_of(source);
                      }));
  }
  schema::create_trace(target, origin);
  target.execute("BEGIN");
  Statement(target, "UPDATE raw_trace SET writer = writer || ?").run(kMergedMark);
  Progress progress("Merging", static_cast<int64_t>(files.files.size() * record_tables().size()));
  for (const auto& file : files.files) append_trace(*file, target, is_needed, progress);
  for (const std::string& problem : files.unreadable) {
    Statement(target, "INSERT INTO raw_note SELECT id, NULL, 'unreadable_file', ? FROM raw_process LIMIT 1")
        .run("Left out of this merged file: " + problem);
  }
  target.execute("COMMIT");
}

}  // namespace gpuinject::analyze
