#include "analyze/sources/import_clock.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyze/base/intervals.h"
#include "analyze/sources/table_layout.h"

namespace gpuinject::analyze {
namespace {

int64_t whole_second(int64_t time_ns) { return time_ns - (time_ns % kSecond + kSecond) % kSecond; }

constexpr std::string_view kTimedRecords = R"(
  WITH timed AS (
    SELECT process_id, start_ns, duration_ns FROM api_calls UNION ALL
    SELECT process_id, start_ns, duration_ns FROM kernels UNION ALL
    SELECT process_id, start_ns, duration_ns FROM memcpys UNION ALL
    SELECT process_id, start_ns, duration_ns FROM memsets UNION ALL
    SELECT process_id, start_ns, duration_ns FROM ranges))";

}  // namespace

int64_t ImportClock::record_time(int64_t source_ns) {
  if (!schema::is_time(source_ns)) return schema::kUnknown;
  if (zero_ns_ == schema::kUnknown) zero_ns_ = whole_second(source_ns);
  return schema::time_or_unknown(source_ns - zero_ns_);
}

void ImportClock::set_origin(schema::Database& trace, int64_t base_unix_ns) const {
  schema::Statement(trace, "UPDATE raw_trace SET origin_unix_ns = ?")
      .run(base_unix_ns + (zero_ns_ == schema::kUnknown ? 0 : zero_ns_));
  const int64_t earliest_ns = trace.query_integer("SELECT min(start_ns) FROM raw_process");
  if (earliest_ns != schema::kUnknown && whole_second(earliest_ns) != 0)
    shift_times(trace, -whole_second(earliest_ns));
}

void forget_stray_times(schema::Database& trace, int64_t reach_ns) {
  if (trace.query_integer("SELECT max(end_ns) - min(start_ns) FROM raw_process") <= reach_ns) return;
  const auto with_records = [](std::string_view sql) { return fmt::format("{} {}", kTimedRecords, sql); };
  const int64_t count = trace.query_integer(with_records("SELECT count(start_ns) FROM timed"));
  if (count == 0) return;
  const int64_t middle_ns = trace.query_integer(with_records(fmt::format(
      "SELECT start_ns FROM timed WHERE start_ns NOT NULL ORDER BY start_ns LIMIT 1 OFFSET {}", count / 2)));
  const std::string is_stray = fmt::format("start_ns < {} OR start_ns + coalesce(duration_ns, 0) > {}",
                                           middle_ns - reach_ns, middle_ns + reach_ns);
  // So many are no accident, but a long run or several hosts' clocks.
  if (trace.query_integer(with_records("SELECT count(*) FROM timed WHERE " + is_stray)) > count / 4) return;

  trace.execute(with_records(fmt::format(
      "INSERT INTO raw_loss (process_id, kind, count, detail) "
      "SELECT process_id, 'no_times', count(*), 'records' FROM timed WHERE {} GROUP BY process_id",
      is_stray)));
  for (const TableLayout& table : record_tables()) {
    if (std::ranges::count(table.columns, "duration_ns", &ColumnLayout::name) == 0) continue;
    // Packed calls cannot be without times.
    trace.execute(fmt::format(
        "UPDATE OR IGNORE {0} SET start_ns = NULL, duration_ns = NULL WHERE {1}; DELETE FROM {0} WHERE {1}",
        table.name, is_stray));
  }
  trace.execute(with_records(R"(
    UPDATE raw_process SET start_ns = life.start_ns, end_ns = life.end_ns
    FROM (SELECT process_id, min(start_ns) AS start_ns, max(start_ns + coalesce(duration_ns, 0)) AS end_ns
          FROM timed GROUP BY process_id) AS life
    WHERE life.process_id = id)"));
}

}  // namespace gpuinject::analyze
