#include "inject/store/look_back.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "inject/support/clock.h"
#include "schema/range_name.h"

namespace gpuinject::inject {
namespace {

using schema::Statement;

constexpr int64_t kAroundSlowRangeNs = 2 * kSecond;
// CUPTI withholds records behind a kernel that never ends, which must not keep the others from growing old.
constexpr int64_t kLongestWaitForRecordsNs = 10 * kSecond;

// In these statements ?1 and ?2 are the times of two marks, ?3 and ?4 their rows, and the calls to drop have
// ids between ?5 and ?6.
constexpr std::string_view kBetweenMarks = "rowid > ?3 AND rowid <= ?4";

// A block's row stays until the block is given back. A free with no row before it may belong to a block in an
// earlier stretch that is kept.
std::string drop_freed_blocks(const std::string& table, std::string_view is_free) {
  return fmt::format(R"(
    DELETE FROM {0} WHERE rowid IN (
      SELECT id FROM (
        SELECT rowid AS id, address, {1} AS frees, lag(1) OVER block AS follows, lead(1) OVER block AS precedes
        FROM {0} WHERE {2} AND coalesce(time_ns, 0) < ?2 WINDOW block AS (PARTITION BY address ORDER BY time_ns, rowid))
      WHERE address IS NULL OR CASE WHEN frees THEN follows OR ?1 < 0 ELSE precedes END))",
                     table, is_free, kBetweenMarks);
}

// A node's last row stays until its graph is destroyed, and the row that says so until no other is left.
std::string drop_dead_nodes() {
  return fmt::format(R"(
    DELETE FROM raw_graph_node WHERE rowid IN (
      SELECT id FROM (
        SELECT rowid AS id, graph, graph_node, lead(1) OVER (PARTITION BY graph, graph_node ORDER BY rowid) AS updated,
          max(graph_node IS NULL) OVER (PARTITION BY graph) AS destroyed
        FROM raw_graph_node WHERE {} AND time_ns < ?2)
      WHERE (updated OR destroyed)
        AND (graph_node NOT NULL OR graph NOT IN (SELECT graph FROM raw_graph_node WHERE rowid <= ?3))))",
                     kBetweenMarks);
}

// Follows from the columns, so that a new kind of record needs no line here. Empty for a table of
// descriptions. A call, its work and its stack share an id, and go together.
std::string drop_records(const std::string& table, const std::set<std::string, std::less<>>& columns) {
  const char* start = columns.contains("start_ns")  ? "start_ns"
                      : columns.contains("time_ns") ? "time_ns"
                                                    : "";
  std::string sql = fmt::format("DELETE FROM {} WHERE {}", table, kBetweenMarks);
  // An open range has no duration, and a loss that goes on has no end.
  if (table == "raw_range")
    return sql + " AND coalesce(start_ns, 0) > ?1 AND (start_ns + duration_ns < ?2 OR start_ns IS NULL)";
  if (columns.contains("end_ns")) return sql + " AND start_ns > ?1 AND end_ns < ?2";
  if (table == "raw_clock") sql += " AND rowid < ?4";
  if (*start != '\0') {
    sql += fmt::format(" AND coalesce({0}, ?1 + 1) > ?1 AND coalesce({0}, 0) + coalesce({1}, 0) < ?2", start,
                       columns.contains("duration_ns") ? "duration_ns" : "0");
  }
  if (!columns.contains("correlation_id")) return *start != '\0' ? sql : "";
  sql += " AND coalesce(correlation_id > ?5 AND correlation_id < ?6, 1)";
  // A live allocation keeps its call and its line.
  if (table == "raw_call" || table == "raw_call_stack")
    sql +=
        " AND coalesce(correlation_id NOT IN (SELECT correlation_id FROM raw_allocation WHERE correlation_id "
        "< ?6), 1)";
  return sql;
}

Statement& bind_marks(Statement& statement, std::initializer_list<int64_t> values) {
  for (int index = 1; index <= sqlite3_bind_parameter_count(statement.handle()); ++index)
    statement.bind_at(index, values.begin()[index - 1]);
  return statement;
}

}  // namespace

LookBack::LookBack(schema::Database& database, const schema::Settings& settings)
    : database_(database),
      settings_(settings),
      keep_ns_(settings.keep_last_ns.value_or(0)),
      tables_{{"raw_allocation", drop_freed_blocks("raw_allocation", "is_free"), true},
              {"raw_tensor", drop_freed_blocks("raw_tensor", "bytes < 0"), true},
              {"raw_graph_node", drop_dead_nodes(), true}} {
  // Some builds of SQLite would write zeros over every freed page.
  database.execute("PRAGMA secure_delete = OFF");
  Statement tables(database, R"(
    SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('raw_process', 'raw_note', 'raw_capture'))");
  while (tables.step()) {
    const std::string table(tables.text(0));
    std::set<std::string, std::less<>> columns;
    Statement column(database, "SELECT name FROM pragma_table_info(?)");
    for (column.bind(table); column.step();) columns.emplace(column.text(0));
    std::string drop = drop_records(table, columns);
    if (!drop.empty() && std::ranges::count(tables_, table, &Table::name) == 0)
      tables_.push_back({table, std::move(drop)});
  }
  marks_.push_back({.time_ns = -schema::kLatestTime, .last_rows = std::vector<int64_t>(tables_.size())});
  for (const char character : settings.slow_range) {
    if (character == '?' || character == '[' || character == '\\') slow_pattern_ += '\\';
    slow_pattern_ += character;
  }
}

void LookBack::range_ended(std::string_view name, int64_t start_ns, int64_t end_ns) {
  if (slow_pattern_.empty() || schema::duration(start_ns, end_ns) <= settings_.slow_ns) return;
  if (fnmatch(slow_pattern_.c_str(), std::string(schema::split_range_name(name).base).c_str(), 0) != 0)
    return;
  slowest_.push_back({start_ns, end_ns});
  if (std::ssize(slowest_) <= settings_.most_slow_ranges) return;
  slowest_.erase(
      std::ranges::min_element(slowest_, {}, [](SlowRange one) { return one.end_ns - one.start_ns; }));
}

bool LookBack::is_near_slow_range(int64_t start_ns, int64_t end_ns) const {
  return std::ranges::any_of(slowest_, [&](SlowRange slow) {
    return slow.start_ns - kAroundSlowRangeNs < end_ns && start_ns < slow.end_ns + kAroundSlowRangeNs;
  });
}

std::vector<int64_t> LookBack::last_rows() {
  std::vector<int64_t> rows;
  rows.reserve(tables_.size());
  for (const Table& table : tables_)
    rows.push_back(database_.query_integer("SELECT coalesce(max(rowid), 0) FROM " + table.name));
  return rows;
}

std::optional<std::string> LookBack::drop_old(int64_t stored_until_ns, int64_t present_ns,
                                              int64_t highest_correlation) {
  // Short slices keep the writer's pauses short, and long ones the marks few.
  const int64_t slice_ns = std::max(std::min(keep_ns_ / 20, kSecond / 2), keep_ns_ / 2000);
  // Age is counted up to the end of the last capture, so that `control stop` freezes the trace.
  Statement last_capture(database_, "SELECT end_ns FROM raw_capture ORDER BY start_ns DESC LIMIT 1");
  const int64_t end_ns = last_capture.step() ? last_capture.integer(0) : 0;
  sqlite3_reset(last_capture.handle());
  const int64_t waited_until_ns = std::max(stored_until_ns, present_ns - kLongestWaitForRecordsNs);
  const int64_t now_ns = end_ns == schema::kUnknown ? waited_until_ns : std::min(waited_until_ns, end_ns);
  // A mark after that end needs every record, or the capture's last work would seem to be of the dormant
  // time.
  const int64_t mark_ns = std::max(now_ns, stored_until_ns);
  if (mark_ns < marks_.back().time_ns + slice_ns) return std::nullopt;
  marks_.push_back({mark_ns, highest_correlation, last_rows()});

  bool has_cut = false;
  for (size_t index = 1; index + 1 < marks_.size(); ++index) {
    const int64_t from_ns = marks_[index - 1].time_ns, to_ns = marks_[index].time_ns;
    const bool is_old = to_ns <= now_ns - keep_ns_ && !is_near_slow_range(from_ns, to_ns);
    // A dormant tracer still notes graphs and its own costs, which no report will ask for.
    const bool is_dormant = end_ns != schema::kUnknown && from_ns > end_ns;
    if (marks_[index].dropped || !(is_old || is_dormant)) continue;
    index = drop_slice(index);
    has_cut = true;
  }
  if (!has_cut) return std::nullopt;
  // A table that loses its last rows gives their numbers out again.
  const std::vector<int64_t> rows = last_rows();
  for (Mark& mark : marks_) {
    for (size_t table = 0; table < rows.size(); ++table)
      mark.last_rows[table] = std::min(mark.last_rows[table], rows[table]);
  }
  if (!has_dropped_) return std::nullopt;
  const std::string slow =
      slowest_.empty() ? ""
                       : fmt::format(", and the seconds around {} slow instance{} of '{}'", slowest_.size(),
                                     slowest_.size() == 1 ? "" : "s", settings_.slow_range);
  return fmt::format("This trace keeps its last {:g} s{}. The rest was dropped, as --keep-last asks.",
                     static_cast<double>(keep_ns_) / kSecond, slow);
}

// Joins the slice to its dropped neighbours, since their rows may have outlasted them. Returns its new index.
size_t LookBack::drop_slice(size_t index) {
  const std::vector<int64_t> rows_before = marks_[index - 1].last_rows;
  const auto at = [this](size_t position) { return marks_.begin() + static_cast<ptrdiff_t>(position); };
  if (marks_[index + 1].dropped) marks_.erase(at(index));
  if (marks_[index - 1].dropped) marks_.erase(at(--index));
  const Mark& from = marks_[index - 1];
  Mark& to = marks_[index];
  to.dropped = true;
  const int64_t needed = first_needed_correlation(from, to);
  for (size_t table = 0; table < tables_.size(); ++table) {
    // State changes only by new rows, and all that is live would be sorted for nothing.
    if (tables_[table].holds_state && rows_before[table] == to.last_rows[table]) continue;
    Statement drop(database_, tables_[table].drop);
    bind_marks(drop, {from.time_ns, to.time_ns, from.last_rows[table], to.last_rows[table], from.correlation,
                      needed})
        .step();
  }
  for (const char* sql :
       {R"(INSERT INTO raw_capture SELECT process_id, start_ns, ?1 FROM raw_capture
                             WHERE start_ns < ?1 AND coalesce(end_ns > ?1, 1))",
        "DELETE FROM raw_capture WHERE end_ns > ?1 AND end_ns <= ?2",
        "UPDATE raw_capture SET start_ns = ?2 WHERE start_ns < ?2 AND coalesce(end_ns > ?2, 1)"}) {
    Statement cut(database_, sql);
    bind_marks(cut, {from.time_ns, to.time_ns}).step();
    has_dropped_ |= sqlite3_changes(database_.handle()) > 0;
  }
  return index;
}

// Work that runs after the cut keeps the call that launched it, however much earlier that was.
int64_t LookBack::first_needed_correlation(const Mark& from, const Mark& to) {
  int64_t first = to.correlation + 1;
  for (size_t table = 0; table < tables_.size(); ++table) {
    const std::string& name = tables_[table].name;
    const bool is_work = name == "raw_kernel" || name == "raw_memcpy" || name == "raw_memset" ||
                         name == "raw_graph_run" || name == "raw_host_function";
    if (!is_work && name != "raw_call") continue;
    Statement later(database_, fmt::format("SELECT min(correlation_id) FROM {} WHERE {} AND start_ns{} >= ?2",
                                           name, kBetweenMarks, is_work ? " + duration_ns" : ""));
    bind_marks(later, {from.time_ns, to.time_ns, from.last_rows[table], to.last_rows[table]}).step();
    if (later.integer(0) != schema::kUnknown) first = std::min(first, later.integer(0));
  }
  return first;
}

}  // namespace gpuinject::inject
