#include "inject/cupti/flusher.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "inject/support/clock.h"
#include "inject/support/guest.h"

namespace gpuinject::inject {
namespace {

constexpr int64_t kFlushPeriodNs = 100 * kMillisecond;
constexpr int kFlushesUntilSuspicion = 10;
constexpr int64_t kLongestCollectionNs = 500 * kMillisecond;

thread_local bool is_flusher = false;

}  // namespace

void Flusher::start(bool can_probe, std::function<void(bool last)> before_flush) {
  before_flush_ = std::move(before_flush);
  can_probe_ = can_probe;
  stored_until_unix_ns_ = tracer_.origin_unix_ns;
  start_thread("gpuinject-flush", [this] { run(); });
}

bool Flusher::is_this_thread() { return is_flusher; }

void Flusher::collect_until(int64_t end_unix_ns) {
  const int64_t deadline_ns = steady_ns() + kLongestCollectionNs;
  while (has_cupti_ && buffers_.flush(false) == CUPTI_SUCCESS && ending_.reason() == nullptr &&
         buffers_.oldest_held_unix_ns().value_or(INT64_MAX) < end_unix_ns && steady_ns() < deadline_ns)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

void Flusher::run() {
  is_flusher = true;
  writer_.post_own_thread(gettid());
  flush_until_the_end();
  control_.close();
}

void Flusher::flush_until_the_end() {
  int finished_request = -1;
  while (!tracer_.queue.is_closed()) {
    const std::optional<int64_t> next_timer_ns = has_cupti_ ? tracer_.capture.apply_timers() : std::nullopt;
    ending_.sleep(std::min(kFlushPeriodNs, next_timer_ns.value_or(kFlushPeriodNs)));
    const int request = ending_.withdrawals();
    const char* reason = ending_.reason();
    if (reason == nullptr) {
      // Before the flush, which would make a window late.
      if (has_cupti_) tracer_.capture.apply_timers();
      control_.serve(has_cupti_, [this] { flush(false); });
      if (is_in_use()) flush(false);
    } else if (std::exchange(finished_request, request) != request) {
      finish();
      if (reason != Ending::kExec) return;
    }
  }
  // The trace has ended before the program, which should now run at its full speed.
  if (has_cupti_ && ending_.reason() == nullptr) tracer_.capture.stop_for_good();
}

// A process whose calls fail has a trace too, though it never gets a context.
bool Flusher::is_in_use() {
  if (buffers_.saw_use()) writer_.start();
  return writer_.has_started();
}

void Flusher::finish() {
  flush(true);
  if (!is_in_use()) return ending_.report_finished();
  if (const auto why = tracer_.capture.why_never_opened()) {
    tracer_.queue.note("capture_never_opened", "nothing was recorded, because " + *why);
  }
  writer_.post_finish();
}

void Flusher::flush(bool last) {
  const int64_t start_unix_ns = unix_ns();
  if (has_cupti_) flush_cupti(last, start_unix_ns);
  tracer_.thread_logs.hand_over();
  writer_.post_stored_until(stored_until_unix_ns_);
}

void Flusher::flush_cupti(bool last, int64_t start_unix_ns) {
  if (probe_goes_elsewhere()) return step_aside();
  if (writer_.has_started()) before_flush_(last);
  const int64_t returns_before = buffers_.returns();
  CUptiResult result = buffers_.flush(false);
  if (last && result == CUPTI_SUCCESS) result = buffers_.flush(true);
  if (result != CUPTI_SUCCESS) {
    tracer_.queue.note("flush_failed",
                       fmt::format("CUPTI answered {} when asked for its records. If some are "
                                   "missing, look for an earlier CUDA error.",
                                   cupti_.describe(result)));
  }
  count_dropped_records();
  const int64_t held_since_unix_ns = buffers_.oldest_held_unix_ns().value_or(start_unix_ns);
  stored_until_unix_ns_ = std::min(start_unix_ns, held_since_unix_ns);
  if (last && held_since_unix_ns < start_unix_ns) {
    if (result == CUPTI_SUCCESS) return step_aside();
    tracer_.queue.lose_from(stored_until_unix_ns_, "withheld", "CUPTI's last flush failed");
  }
  // From CUPTI 13 on, each thread has its own buffer, so ours comes back whatever the GPU is doing.
  const bool expects_return =
      can_probe_ && cupti_.version >= kCupti13_0 && result == CUPTI_SUCCESS && buffers_.requests() > 0;
  flushes_with_no_return_ =
      expects_return && buffers_.returns() == returns_before ? flushes_with_no_return_ + 1 : 0;
  if (flushes_with_no_return_ == kFlushesUntilSuspicion) say_taken_over();
}

// Any tool can register its own buffer callbacks over ours, and CUPTI does not tell. But a traced call needs
// a buffer: if CUPTI has none of ours and asks for none, it has asked the other tool.
bool Flusher::probe_goes_elsewhere() {
  if (!can_probe_) return false;
  const int64_t requests_before = buffers_.requests();
  const bool held_none = !buffers_.oldest_held_unix_ns();
  int version = 0;
  cupti_.driver_get_version(&version);
  if (!held_none) return false;
  const bool asked_us = buffers_.requests() != requests_before || buffers_.oldest_held_unix_ns();
  probe_has_worked_ |= asked_us;
  return !asked_us && probe_has_worked_;
}

void Flusher::count_dropped_records() {
  size_t dropped = 0;
  if (cupti_.get_dropped_records(nullptr, 0, &dropped) != CUPTI_SUCCESS || dropped == 0) return;
  tracer_.queue.post([dropped, start = stored_until_unix_ns_, end = unix_ns()](Recorder& recorder) {
    recorder.lose_between(start, end, static_cast<int64_t>(dropped), "CUPTI had no room for them");
    recorder.note(
        "cupti_dropped",
        "CUPTI has dropped records for lack of memory. Free some, on the host or the GPU, or capture less.");
  });
}

void Flusher::say_taken_over() {
  tracer_.queue.note(
      "buffers_taken",
      "CUDA activity is missing from here on, because another tool in this program, such as "
      "torch.profiler or CUDA.@profile, has taken CUPTI's records. Run the two tools one at a time.");
}

// Disabling anything now would spoil the other tool's work.
void Flusher::step_aside() {
  leave_cupti();
  say_taken_over();
  tracer_.queue.lose_from(stored_until_unix_ns_, "taken_over", "another tool took CUPTI's records");
}

}  // namespace gpuinject::inject
