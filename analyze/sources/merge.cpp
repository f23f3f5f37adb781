#include "analyze/sources/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <future>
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

constexpr size_t kConnectionsAhead = 4;

using IdOffsets = std::map<std::string, int64_t>;

int64_t origin_of(Database& trace) { return trace.query_integer("SELECT origin_unix_ns FROM raw_trace"); }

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
        highest_id_(target, "SELECT coalesce(max(rowid), 0) FROM " + table.name),
        integers_(table.columns.size()) {}

  int64_t highest_id() {
    int64_t id = 0;
    while (highest_id_.step()) id = highest_id_.integer(0);
    return id;
  }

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
  Statement highest_id_;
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

// One transaction gives one moment of a file that is still growing.
Database snapshot_of(const TraceFile& file) {
  return reading(file, [&] {
    Database source = file.connect_to_tables();
    source.execute("BEGIN; SELECT 1 FROM raw_trace");
    return source;
  });
}

class Appender {
 public:
  Appender(Database& target, const TableChoice& is_needed) : target_(target), origin_(origin_of(target)) {
    for (const TableLayout& table : record_tables()) {
      if (!is_needed || table.columns[0].is_key || is_needed(table.name))
        tables_.emplace_back(&table, TableCopier(target, table));
    }
  }

  // Leaves nothing of a file that turns out to be damaged.
  void append(const TraceFile& file, Database& source, int64_t correlation_offset = 0) {
    IdOffsets offsets;
    for (auto& [table, copier] : tables_) offsets[table->name] = copier.highest_id();
    try {
      for (auto& [table, copier] : tables_) {
        Statement rows = reading(file, [&, layout = table] {
          return Statement(
              source, select_shifted(*layout, offsets, file.origin_unix_ns() - origin_, correlation_offset));
        });
        while (reading(file, [&] { return rows.step(); })) copier.add(rows);
        copier.flush();
      }
    } catch (const DamagedTrace&) {
      for (auto& [table, copier] : tables_) {
        copier.flush();
        Statement(target_, "DELETE FROM " + table->name + " WHERE rowid > ?").run(offsets[table->name]);
      }
      throw;
    }
  }

 private:
  Database& target_;
  int64_t origin_;
  std::vector<std::pair<const TableLayout*, TableCopier>> tables_;
};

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
  Appender appender(copy, {});
  for (size_t index = 0; index < files.size(); ++index) {
    Database source = snapshot_of(*files[index]);
    appender.append(*files[index], source, index < id_offsets.size() ? id_offsets[index] : 0);
  }
  edit(copy);
  copy.execute("COMMIT");
  const SqliteSource source{[scratch] { return read_scratch_database(scratch); }, scratch->size(),
                            files[0]->is_live()};
  return std::make_shared<SourceTraceFile>(name, source, schema::Upgrade{}, origin_of(copy));
}

std::vector<std::string> merge_traces(const TraceFiles& files, Database& target,
                                      const TableChoice& is_needed) {
  begin_merge(files.files, target);
  Statement(target, "UPDATE raw_trace SET writer = writer || ?").run(kMergedMark);
  Progress progress("Merging", std::ssize(files.files));
  std::vector<std::string> damaged;
  Appender appender(target, is_needed);
  // While this thread copies a file, the others connect to the next ones.
  std::deque<std::future<Database>> sources;
  size_t connected = 0;
  for (const auto& file : files.files) {
    for (; connected < files.files.size() && sources.size() < kConnectionsAhead; ++connected)
      sources.push_back(std::async(std::launch::async, snapshot_of, std::cref(*files.files[connected])));
    try {
      Database source = sources.front().get();
      appender.append(*file, source);
    } catch (const DamagedTrace& error) {
      damaged.emplace_back(error.what());
    }
    sources.pop_front();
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
