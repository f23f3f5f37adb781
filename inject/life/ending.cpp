#include "inject/life/ending.h"

#include "inject/support/clock.h"
#include "inject/support/guest.h"

namespace gpuinject::inject {
namespace {

constexpr int64_t kLongestStallNs = 5 * kSecond;
constexpr int64_t kLongestWaitNs = 60 * kSecond;

}  // namespace

Ending::Ending() { sem_init(&wake_flusher_, 0, 0); }

void Ending::request(const char* reason, int exit_status) {
  if (exit_status != 0) exit_status_ = static_cast<uint8_t>(exit_status);
  const char* none = nullptr;
  if (reason_.compare_exchange_strong(none, reason)) sem_post(&wake_flusher_);
  const int64_t start_ns = steady_ns();
  int64_t progress = progress_;
  int64_t progress_ns = start_ns;
  while (!finished_ && !closed_) {
    pause_briefly();
    const int64_t now_ns = steady_ns();
    if (progress != progress_) {
      progress = progress_;
      progress_ns = now_ns;
    }
    if (now_ns - progress_ns > kLongestStallNs || now_ns - start_ns > kLongestWaitNs) {
      closed_ = true;
      say("the trace is left incomplete, because writing it has stalled. Write it to a faster disk.");
    }
  }
}

void Ending::withdraw() {
  const char* exec = kExec;
  if (!reason_.compare_exchange_strong(exec, nullptr)) return;
  finished_ = false;
  ++withdrawals_;
}

void Ending::sleep(int64_t duration_ns) {
  const timespec until = to_timespec(steady_ns() + duration_ns);
  sem_clockwait(&wake_flusher_, CLOCK_MONOTONIC, &until);
}

}  // namespace gpuinject::inject
