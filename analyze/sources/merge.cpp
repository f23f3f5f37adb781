#include "analyze/sources/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analyze/base/progress.h"
#include "analyze/base/scratch_database.h"
#include "analyze/sources/note_codes.h"
#include "analyze/sources/source_trace_file.h"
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

std::string select_shifted(const TableLayout& table, const IdOffsets& offsets, int64_t shift_ns,
                           int64_t correlation_offset) {
  std::string list;
  for (const ColumnLayout& column : table.columns) {
    int64_t offset = column.is_instant ? shift_ns : 0;
    if (column.name == "correlation_id" || column.name == "event_sync_id") offset = correlation_offset;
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

template <class Read>
auto reading(const TraceFile& file, Read read) {
  try {
    return read();
  } catch (const schema::DatabaseError& error) {
    throw DamagedTrace(describe_failure(file.path(), error));
  }
}

void append_trace(const TraceFile& file, Database& target, const IdOffsets& offsets,
                  const TableChoice& is_needed, int64_t correlation_offset = 0) {
  Database source = reading(file, [&] { return file.connect(); });
  // One transaction gives one moment of a file that is still growing.
  source.execute("BEGIN");
  const int64_t shift_ns = file.origin_unix_ns() - origin_of(target);
  for (const TableLayout& table : record_tables()) {
    if (is_needed && !table.columns[0].is_key && !is_needed(table.name)) continue;
    Statement rows = reading(file, [&] {
      return Statement(source, select_shifted(table, offsets, shift_ns, correlation_offset));
    });
    TableCopier copier(target, table);
    while (reading(file, [&] { return rows.step(); })) copier.add(rows);
    copier.flush();
  }
}

void remove_rows_after(Database& target, const IdOffsets& offsets) {
  for (const auto& [table, last] : offsets)
    Statement(target, "DELETE FROM " + table + " WHERE rowid > ?").run(last);
}

void begin_merge(const std::vector<std::shared_ptr<const TraceFile>>& files, Database& target) {
  int64_t origin = std::numeric_limits<int64_t>::max();
  for (const auto& file : files) origin = std::min(origin, file->origin_unix_ns());
  schema::create_trace(target, origin);
  target.execute("BEGIN");
}

}  // namespace

std::shared_ptr<const TraceFile> edited_copy(const std::vector<std::shared_ptr<const TraceFile>>& files,
                                             const std::string& name,
                                             const std::function<void(Database&)>& edit,
                                             std::span<const int64_t> id_offsets) {
  const auto scratch = std::make_shared<ScratchFile>();
  Database copy = write_scratch_database(scratch);
  begin_merge(files, copy);
  for (size_t index = 0; index < files.size(); ++index)
    append_trace(*files[index], copy, highest_ids(copy), {},
                 index < id_offsets.size() ? id_offsets[index] : 0);
  edit(copy);
  copy.execute("COMMIT");
  const SqliteSource source{[scratch] { return read_scratch_database(scratch); }, scratch->size(),
                            files[0]->is_live()};
  return std::make_shared<SourceTraceFile>(name, source, "", origin_of(copy));
}

std::vector<std::string> merge_traces(const TraceFiles& files, Database& target,
                                      const TableChoice& is_needed) {
  begin_merge(files.files, target);
  Statement(target, "UPDATE raw_trace SET writer = writer || ?").run(kMergedMark);
  Progress progress("Merging", std::ssize(files.files));
  std::vector<std::string> damaged;
  for (const auto& file : files.files) {
    const IdOffsets offsets = highest_ids(target);
    try {
      append_trace(*file, target, offsets, is_needed);
    } catch (const DamagedTrace& error) {
      remove_rows_after(target, offsets);
      damaged.emplace_back(error.what());
    }
    progress.advance(1);
  }
  if (damaged.size() == files.files.size()) throw UserError(damaged.at(0));
  for (const auto& problems : {files.unreadable, damaged}) {
    for (const std::string& problem : problems) {
      Statement(target, "INSERT INTO raw_note SELECT id, NULL, ?, ? FROM raw_process LIMIT 1")
          .run(kUnreadableFileNote, std::string(kLeftOutOfMerge) + problem);
    }
  }
  target.execute("COMMIT");
  return damaged;
}

}  // namespace gpuinject::analyze
