#include "analyze/sources/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analyze/base/error.h"
#include "analyze/base/progress.h"
#include "analyze/sources/table_layout.h"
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
    offsets[table.name] = target.query_integer("SELECT coalesce(max(rowid), 0) FROM " + table.name);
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
      if (sqlite3_column_type(row.handle(), column) == SQLITE_TEXT) {
        single_.bind_at(column + 1, schema::ExactText{row.text(column)});
      } else {
        sqlite3_bind_value(single_.handle(), column + 1, sqlite3_column_value(row.handle(), column));
      }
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

// A failure of a file that is read, as opposed to one of the database that is written.
struct UnreadableSource : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Read>
auto reading(const TraceFile& file, Read read) {
  try {
    return read();
  } catch (const schema::DatabaseError& error) {
    throw UnreadableSource(describe_failure(file.path(), error));
  }
}

void append_trace(const TraceFile& file, Database& target, const IdOffsets& offsets,
                  const TableChoice& is_needed) {
  Database source = reading(file, [&] { return file.connect(); });
  // One transaction gives one moment of a file that is still growing.
  source.execute("BEGIN");
  const int64_t shift_ns = file.origin_unix_ns() - origin_of(target);
  for (const TableLayout& table : record_tables()) {
    if (is_needed && !table.columns[0].is_key && !is_needed(table.name)) continue;
    Statement rows =
        reading(file, [&] { return Statement(source, select_shifted(table, offsets, shift_ns)); });
    TableCopier copier(target, table);
    while (reading(file, [&] { return rows.step(); })) copier.add(rows);
    copier.flush();
  }
}

void remove_rows_after(Database& target, const IdOffsets& offsets) {
  for (const auto& [table, last] : offsets)
    Statement(target, "DELETE FROM " + table + " WHERE rowid > ?").run(last);
}

int64_t earliest_origin(const TraceFiles& files) {
  int64_t origin = std::numeric_limits<int64_t>::max();
  for (const auto& file : files.files) origin = std::min(origin, file->origin_unix_ns());
  return origin;
}

}  // namespace

std::vector<std::string> merge_traces(const TraceFiles& files, Database& target,
                                      const TableChoice& is_needed) {
  schema::create_trace(target, earliest_origin(files));
  target.execute("BEGIN");
  Statement(target, "UPDATE raw_trace SET writer = writer || ?").run(kMergedMark);
  Progress progress("Merging", std::ssize(files.files));
  std::vector<std::string> damaged;
  for (const auto& file : files.files) {
    const IdOffsets offsets = highest_ids(target);
    try {
      append_trace(*file, target, offsets, is_needed);
    } catch (const UnreadableSource& error) {
      remove_rows_after(target, offsets);
      damaged.emplace_back(error.what());
    }
    progress.advance(1);
  }
  if (damaged.size() == files.files.size()) throw UserError(damaged.at(0));
  for (const auto& problems : {files.unreadable, damaged}) {
    for (const std::string& problem : problems) {
      Statement(target, "INSERT INTO raw_note SELECT id, NULL, 'unreadable_file', ? FROM raw_process LIMIT 1")
          .run("Left out of this merged file: " + problem);
    }
  }
  target.execute("COMMIT");
  return damaged;
}

}  // namespace gpuinject::analyze
