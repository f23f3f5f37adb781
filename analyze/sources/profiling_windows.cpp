#include "analyze/sources/profiling_windows.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyze/base/parallel.h"
#include "analyze/sources/merge.h"
#include "analyze/sources/table_layout.h"

namespace gpuinject::analyze {
namespace {

using Windows = std::vector<LoadedTrace*>;

// Empty if the file cannot be a window.
std::set<std::string> processes_of(const TraceIdentity& identity) {
  std::set<std::string> processes;
  for (const ProcessIdentity& one : identity.processes) {
    if (!identity.run_id.empty() || one.process.empty() || one.start_unix_ns == schema::kUnknown) return {};
    if (!processes.insert(one.process).second) return {};
  }
  return processes;
}

int64_t start_of_window(const LoadedTrace* trace) {
  return std::ranges::min(trace->identity.processes, {}, &ProcessIdentity::start_unix_ns).start_unix_ns;
}

bool overlaps_next(const LoadedTrace* earlier, const LoadedTrace* later) {
  return std::ranges::max(earlier->identity.processes, {}, &ProcessIdentity::end_unix_ns).end_unix_ns >
         start_of_window(later);
}

// Ids stay as they are unless they start again, which would give work the call of another window.
std::vector<int64_t> correlation_offsets(const Windows& windows) {
  std::vector<int64_t> offsets;
  int64_t highest = 0;
  for (const LoadedTrace* window : windows) {
    schema::Database database = window->file->connect();
    schema::Statement ids(
        database,
        "SELECT min(id), max(id) FROM (SELECT correlation_id AS id FROM raw_unpacked_call UNION ALL "
        "SELECT correlation_id FROM raw_kernel) WHERE id BETWEEN 1 AND 1 << 40");
    ids.step();
    const bool starts_again = ids.integer(0) != schema::kUnknown && ids.integer(0) <= highest;
    offsets.push_back(starts_again ? highest : 0);
    highest = std::max(highest, ids.integer(1) + offsets.back());
  }
  return offsets;
}

// Of the rows of `table` that agree in `key`, keeps the first, and makes all that refer to the others refer
// to it.
void keep_one_row(schema::Database& trace, std::string_view table, std::string_view key) {
  trace.execute(fmt::format(R"(
    CREATE TEMP TABLE repeated (id INTEGER PRIMARY KEY, kept);
    INSERT INTO repeated SELECT * FROM (SELECT rowid AS id, min(rowid) OVER (PARTITION BY {1}) AS kept FROM {0})
    WHERE id <> kept;
    DELETE FROM {0} WHERE rowid IN (SELECT id FROM repeated))",
                            table, key));
  for (const TableLayout& other : record_tables()) {
    for (const ColumnLayout& column : other.columns) {
      if (column.id_of != table || column.is_key) continue;
      trace.execute(
          fmt::format("UPDATE {0} SET {1} = (SELECT kept FROM repeated WHERE id = {1}) WHERE {1} IN (SELECT "
                      "id FROM repeated)",
                      other.name, column.name));
    }
  }
  trace.execute("DROP TABLE repeated");
}

void unite_processes(schema::Database& trace) {
  trace.execute(R"(
    INSERT INTO raw_capture SELECT id, start_ns, end_ns FROM raw_process
    WHERE id NOT IN (SELECT process_id FROM raw_capture);
    -- A window that is cut short says nothing of the later ones.
    UPDATE raw_loss SET end_ns = (SELECT end_ns FROM raw_process WHERE id = process_id)
    WHERE start_ns NOT NULL AND end_ns IS NULL;
    UPDATE raw_process SET end_ns = whole.end_ns, complete = whole.complete, ending = whole.ending
    FROM (SELECT id, max(end_ns) OVER same AS end_ns, min(complete) OVER same AS complete, min(ending) OVER same AS ending
          FROM raw_process WINDOW same AS (PARTITION BY host, pid, rank)) AS whole
    WHERE whole.id = raw_process.id)");
  keep_one_row(trace, "raw_process", "host, pid, rank");
  keep_one_row(trace, "raw_device", "process_id, device");
  keep_one_row(trace, "raw_thread", "process_id, tid");
  keep_one_row(trace, "raw_context", "process_id, context, device");
  keep_one_row(trace, "raw_stream", "context_id, stream");
}

void join_into_first(const Windows& windows) {
  const std::vector<int64_t> offsets = correlation_offsets(windows);
  std::vector<std::shared_ptr<const TraceFile>> files;
  for (LoadedTrace* window : windows) files.push_back(std::move(window->file));
  windows[0]->file = edited_copy(files, files[0]->path(), unite_processes, offsets);
}

}  // namespace

void join_profiling_windows(std::vector<LoadedTrace>& traces, std::vector<std::string>& notices) {
  std::map<std::set<std::string>, Windows> by_processes;
  for (LoadedTrace& trace : traces) by_processes[processes_of(trace.identity)].push_back(&trace);
  std::vector<Windows> joined;
  for (auto& [processes, windows] : by_processes) {
    if (processes.empty() || windows.size() < 2) continue;
    std::ranges::sort(windows, {}, start_of_window);
    if (std::ranges::adjacent_find(windows, overlaps_next) != windows.end()) continue;
    // Other tools usually write a file for each run, and in a container each run has the same pid.
    if (windows[0]->identity.is_from_torch || correlation_offsets(windows).back() == 0)
      joined.push_back(windows);
  }
  if (joined.empty()) return;
  notices.push_back(fmt::format(
      "Files with the same pid, such as {} and {}, are read as windows of one process. Name a file to "
      "read it alone.",
      joined[0][0]->file->path(), joined[0][1]->file->path()));
  parallel_for(joined.size(), [&](size_t index) { join_into_first(joined[index]); });
  std::erase_if(traces, [](const LoadedTrace& trace) { return !trace.file; });
}

}  // namespace gpuinject::analyze
