// The state of one process's trace, on the writer thread. Decoders and tasks store records through it.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "inject/record_queue.h"
#include "inject/store/look_back.h"
#include "inject/store/range_tracker.h"
#include "schema/writer.h"

namespace gpuinject::inject {

// For the last line, and to notice launches that have no kernel record.
struct Totals {
  int64_t kernels = 0;
  int64_t kernels_outside_graphs = 0;
  int64_t graph_runs = 0;
  int64_t copies = 0;
  int64_t calls = 0;
  int64_t launches = 0;  // those that succeeded
  bool captured_streams = false;
};

class Recorder {
 public:
  // The database already has `process` as its only process.
  Recorder(schema::Database& database, schema::Process process, int64_t origin_unix_ns,
           const schema::Settings& settings);

  schema::Writer& writer() { return writer_; }
  schema::Process& process() { return process_; }
  static constexpr schema::ProcessId kProcess{1};
  RangeTracker& ranges() { return ranges_; }
  Totals& totals() { return totals_; }

  // A record's timestamp as the trace counts it.
  int64_t time(uint64_t unix_ns) {
    const auto time_ns = static_cast<int64_t>(unix_ns - origin_unix_ns_);
    if (time_ns > earliest_ns_ && time_ns < latest_ns_) return time_ns;
    if (unix_ns != 0) report_foreign_clock();
    return schema::kUnknown;
  }
  // CUPTI's ids wrap at 32 bits.
  int64_t correlation(uint32_t id);
  // For an id that may be old, and so must not count as the newest.
  int64_t widen(uint32_t id) const;
  // The ids go on between captures, and could wrap unseen.
  void follow_unstored(uint32_t id) {
    if (!edges_.empty()) correlation(id);
  }
  schema::ThreadId thread(int64_t tid);
  void name_thread(int64_t tid, std::string_view name);
  // Unless the program has named it through NVTX.
  void suggest_thread_name(int64_t tid, std::string_view name);

  // Tells the user, on stderr and in the trace, once for each message.
  void note(std::string_view code, const std::string& message);
  void lose(std::string_view kind, int64_t count, std::string_view detail);
  void lose_between(int64_t start_unix_ns, int64_t end_unix_ns, int64_t count, std::string_view detail);
  // The rest is missing, from that time or from the last that is known to be stored, whichever is later.
  void lose_from(int64_t start_unix_ns, std::string_view kind, std::string_view detail);
  // Records of one kind, such as "kernels", are missing throughout.
  void lose_kind(std::string_view what);
  void account_for(const RecordQueue::Overflow& overflow);
  bool has_dropped_records() const { return has_dropped_records_; }
  // Unless something was lost for good.
  bool can_be_complete() const { return !lost_the_rest_; }

  void set_capturing(bool on, int64_t unix_ns);
  // Whether any of the stretch was captured. `end_ns` is kUnknown for one that has not ended.
  bool was_captured(int64_t start_ns, int64_t end_ns) const;

  // From the call with this id on, calls and their work are stored, or are not. An id of 0 stores all.
  void set_storing_from(uint32_t id, bool on);
  bool stores(uint32_t id) const { return edges_.empty() || is_between_edges(widen(id)); }

  void range_ended(std::string_view name, int64_t start_ns, int64_t end_ns);
  // Afterwards, every record that is kept is in the database.
  void drop_old_records();
  bool has_dropped_old_records() const { return has_dropped_old_records_; }
  void spare_live_threads(schema::UnusedRows& unused);
  void forget(const schema::UnusedRows& unused);

  // All records from before this time have been passed to the writer.
  void set_stored_until(int64_t unix_ns);
  void commit();

 private:
  void report_foreign_clock();
  void read_clocks();
  bool is_between_edges(int64_t id) const;
  // A note on what the trace holds now, which only the trace gets. It replaces the one before, and an empty
  // one removes that.
  void state(std::string_view code, std::string_view message);

  schema::Database& database_;
  const schema::Settings& settings_;
  schema::Writer writer_;
  schema::Process process_;
  const int64_t origin_unix_ns_;
  const bool limits_capture_;
  std::optional<LookBack> look_back_;
  bool has_dropped_old_records_ = false;
  RangeTracker ranges_;
  Totals totals_;

  int64_t earliest_ns_;
  int64_t latest_ns_ = 0;
  bool saw_foreign_clock_ = false;
  std::optional<schema::ClockReading> last_reading_;
  int64_t highest_correlation_ = 0;

  int64_t last_tid_ = -1;
  schema::ThreadId last_thread_{};
  std::unordered_map<schema::ThreadId, int64_t> named_by_system_;  // their tids
  std::set<int64_t> named_by_program_;

  std::set<std::string, std::less<>> told_;
  bool lost_the_rest_ = false;
  bool has_dropped_records_ = false;
  int64_t waited_ns_ = 0;
  int64_t recorded_wait_ns_ = 0;

  struct Window {
    int64_t start_ns;
    int64_t end_ns;
  };
  std::deque<Window> captures_;
  struct Edge {
    int64_t id;
    bool on;
  };
  std::deque<Edge> edges_;
  std::optional<schema::CaptureId> open_capture_;
};

}  // namespace gpuinject::inject
