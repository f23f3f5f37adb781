#include "inject/store/recorder.h"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "inject/support/clock.h"
#include "inject/support/guest.h"
#include "schema/environment.h"

namespace gpuinject::inject {
namespace {

using schema::kUnknown;

// A timestamp further than this from the process's life is on another clock.
constexpr int64_t kClockSlackNs = kSecond * 3600 * 24;
constexpr int64_t kTimeBetweenClockReadingsNs = 60 * kSecond;
constexpr int64_t kSmallestClockStepNs = 50 * kMillisecond;
constexpr int64_t kWaitWorthANoteNs = 100 * kMillisecond;
constexpr size_t kMostNotes = 100;
// Records come within seconds of their capture, and ranges are stored while they are open.
constexpr size_t kMostCapturesRemembered = 100'000;
constexpr size_t kMostEdgesRemembered = 256;

}  // namespace

Recorder::Recorder(schema::Database& database, schema::Process process, int64_t origin_unix_ns,
                   const schema::Settings& settings)
    : database_(database),
      settings_(settings),
      writer_(database),
      process_(std::move(process)),
      origin_unix_ns_(origin_unix_ns),
      limits_capture_(settings.limits_capture()),
      ranges_(*this),
      earliest_ns_(-kClockSlackNs) {
  if (settings.keep_last_ns) look_back_.emplace(database, settings);
  if (settings.capture_on_demand)
    state("dormant", "Nothing is recorded until 'gpuanalyze TRACE control start' is given.");
  else if (settings.sample_period_ns > 0)
    state("dormant", "Nothing is recorded until the first window of --sample.");
  read_clocks();
}

void Recorder::report_foreign_clock() {
  if (std::exchange(saw_foreign_clock_, true)) return;
  note(
      "foreign_clock",
      "some records have no times, because another tool in this program, such as torch.profiler, has changed "
      "CUPTI's clock. Run the two tools one at a time.");
}

// Records come in no order, but none is a quarter of the ids' range behind the newest.
int64_t Recorder::widen(uint32_t id) const {
  if (id == 0) return kUnknown;
  constexpr int64_t kRange = int64_t{1} << 32;
  const int64_t lowest = std::max<int64_t>(highest_correlation_ - kRange / 4, 0);
  return lowest + static_cast<uint32_t>(id - static_cast<uint32_t>(lowest));
}

int64_t Recorder::correlation(uint32_t id) {
  const int64_t wide = widen(id);
  highest_correlation_ = std::max(highest_correlation_, wide);
  return wide;
}

schema::ThreadId Recorder::thread(int64_t tid) {
  if (tid == last_tid_) return last_thread_;
  last_tid_ = tid;
  last_thread_ = writer_.catalog().thread(kProcess, tid);
  if (named_by_system_.try_emplace(last_thread_, tid).second) {
    const std::string name = schema::read_small_file(fmt::format("/proc/self/task/{}/comm", tid));
    writer_.catalog().name_thread(last_thread_, std::string_view(name).substr(0, name.find('\n')));
  }
  return last_thread_;
}

void Recorder::name_thread(int64_t tid, std::string_view name) {
  named_by_program_.insert(tid);
  writer_.catalog().name_thread(thread(tid), name);
}

void Recorder::suggest_thread_name(int64_t tid, std::string_view name) {
  if (!named_by_program_.contains(tid)) writer_.catalog().name_thread(thread(tid), name);
}

void Recorder::note(std::string_view code, const std::string& message) {
  if (told_.size() >= kMostNotes || !told_.insert(message).second) return;
  say(message);
  writer_.add(schema::Note{kProcess, unix_ns() - origin_unix_ns_, code, message});
}

void Recorder::state(std::string_view code, std::string_view message) {
  schema::Statement(database_, "DELETE FROM raw_note WHERE code = ?").run(code);
  if (!message.empty()) writer_.add(schema::Note{kProcess, unix_ns() - origin_unix_ns_, code, message});
}

void Recorder::lose(std::string_view kind, int64_t count, std::string_view detail) {
  writer_.add(schema::Loss{.process = kProcess, .kind = kind, .count = count, .detail = detail});
}

void Recorder::lose_between(int64_t start_unix_ns, int64_t end_unix_ns, int64_t count,
                            std::string_view detail) {
  has_dropped_records_ = true;
  writer_.add(schema::Loss{kProcess, "dropped", count, detail, time(start_unix_ns), time(end_unix_ns)});
}

void Recorder::lose_from(int64_t start_unix_ns, std::string_view kind, std::string_view detail) {
  if (std::exchange(lost_the_rest_, true)) return;
  process_.end_ns = std::max(start_unix_ns - origin_unix_ns_, process_.end_ns);
  writer_.add(schema::Loss{.process = kProcess, .kind = kind, .detail = detail, .start_ns = process_.end_ns});
}

void Recorder::lose_kind(std::string_view what) {
  if (!told_.emplace(what).second) return;
  // Without its work the GPU would look idle.
  const bool is_gpu_work = what == "kernels" || what == "copies" || what == "graphs";
  writer_.add(schema::Loss{
      .process = kProcess, .kind = "not_traced", .detail = what, .start_ns = is_gpu_work ? 0 : kUnknown});
}

void Recorder::account_for(const RecordQueue::Overflow& overflow) {
  if (overflow.dropped_records > 0) {
    lose_between(overflow.first_drop_unix_ns, overflow.last_drop_unix_ns, overflow.dropped_records,
                 "the writer's queue was full");
    note("dropped",
         "records are being dropped, because the trace cannot be written as fast as they come. Write it to a "
         "faster disk, raise GPUINJECT_QUEUE_SIZE, or capture less.");
  }
  waited_ns_ += overflow.waited_ns;
  if (overflow.waited_ns > 0) {
    const int64_t now_ns = time(unix_ns());
    writer_.add(schema::Overhead{thread(0), std::max(now_ns - overflow.waited_ns, recorded_wait_ns_), now_ns,
                                 kUnknown, schema::OverheadKind::kTracer, "waiting for the writer"});
    recorded_wait_ns_ = now_ns;
  }
  if (waited_ns_ > kWaitWorthANoteNs) {
    note("slowed_by_writer",
         "the program is being slowed, because the trace cannot be written as fast as records come. Write it "
         "to "
         "a faster disk, capture less, or set GPUINJECT_OVERFLOW=drop.");
  }
}

void Recorder::set_capturing(bool on, int64_t unix_ns) {
  if (!limits_capture_ || on == open_capture_.has_value()) return;
  const int64_t time_ns = unix_ns - origin_unix_ns_;
  if (open_capture_) {
    writer_.close_capture(*open_capture_, time_ns);
    captures_.back().end_ns = time_ns;
    open_capture_.reset();
  } else {
    if (captures_.empty()) state("dormant", {});
    open_capture_ = writer_.open_capture(kProcess, time_ns);
    captures_.push_back({time_ns, INT64_MAX});
    if (captures_.size() > kMostCapturesRemembered) captures_.pop_front();
  }
}

bool Recorder::was_captured(int64_t start_ns, int64_t end_ns) const {
  if (!limits_capture_) return true;
  const auto window = std::partition_point(captures_.begin(), captures_.end(),
                                           [&](const Window& earlier) { return earlier.end_ns < start_ns; });
  return window != captures_.end() && (end_ns == kUnknown || window->start_ns <= end_ns);
}

void Recorder::set_storing_from(uint32_t id, bool on) {
  if (id == 0) return edges_.clear();
  edges_.push_back({correlation(id), on});
  if (edges_.size() > kMostEdgesRemembered) edges_.pop_front();
}

bool Recorder::is_between_edges(int64_t id) const {
  if (id == kUnknown) return true;
  const auto edge = std::find_if(edges_.rbegin(), edges_.rend(), [id](Edge one) { return one.id <= id; });
  return edge != edges_.rend() ? edge->on : !edges_.front().on;
}

void Recorder::range_ended(std::string_view name, int64_t start_ns, int64_t end_ns) {
  if (look_back_ && !settings_.slow_range.empty() && was_captured(start_ns, end_ns))
    look_back_->range_ended(name, start_ns, end_ns);
}

void Recorder::drop_old_records() {
  writer_.flush();
  if (!look_back_) return;
  if (const auto kept =
          look_back_->drop_old(process_.end_ns, unix_ns() - origin_unix_ns_, highest_correlation_)) {
    state("kept_last", *kept);
    has_dropped_old_records_ = true;
  }
}

void Recorder::spare_live_threads(schema::UnusedRows& unused) {
  ranges_.spare_threads(unused);
  for (const auto& [thread, tid] : named_by_system_) {
    if (unused.has(thread) && syscall(SYS_tgkill, process_.pid, tid, 0) == 0)
      unused.ids.erase(static_cast<int64_t>(thread));
  }
}

void Recorder::forget(const schema::UnusedRows& unused) {
  writer_.forget(unused);
  if (unused.table != "raw_thread") return;
  ranges_.forget_threads(unused);
  for (const auto& [thread, tid] : named_by_system_) {
    if (unused.has(thread)) named_by_program_.erase(tid);
  }
  unused.erase_keys_from(named_by_system_);
  last_tid_ = -1;
}

void Recorder::set_stored_until(int64_t unix_ns) {
  if (!lost_the_rest_) process_.end_ns = std::max(process_.end_ns, unix_ns - origin_unix_ns_);
}

void Recorder::read_clocks() {
  // A thread that is descheduled between two clocks would seem to see a step.
  const int64_t before_ns = steady_ns();
  const int64_t now_unix_ns = unix_ns();
  const bool can_step = record_clock().id == CLOCK_REALTIME;
  const schema::ClockReading reading{kProcess, now_unix_ns - origin_unix_ns_,
                                     can_step ? now_unix_ns : read_clock(CLOCK_REALTIME), steady_ns()};
  earliest_ns_ = std::min(earliest_ns_, reading.time_ns - kClockSlackNs);
  latest_ns_ = std::max(latest_ns_, reading.time_ns + kClockSlackNs);
  if (reading.monotonic_ns - before_ns > kMillisecond) return;
  if (last_reading_) {
    const int64_t elapsed_ns = reading.monotonic_ns - last_reading_->monotonic_ns;
    const int64_t step_ns = reading.time_ns - last_reading_->time_ns - elapsed_ns;
    if (can_step && std::abs(step_ns) >= kSmallestClockStepNs) {
      note("clock_stepped",
           fmt::format("the system clock stepped by {} ms, so times across that moment are off by "
                       "as much. The view `clocks` has the readings.",
                       step_ns / kMillisecond));
    } else if (elapsed_ns < kTimeBetweenClockReadingsNs) {
      return;
    }
  }
  writer_.add(reading);
  last_reading_ = reading;
}

void Recorder::commit() {
  read_clocks();
  ranges_.store_open_ranges();
  writer_.catalog().update_process(kProcess, process_);
  writer_.commit();
}

}  // namespace gpuinject::inject
