#pragma once

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace gpuinject::inject {

inline constexpr int64_t kMillisecond = 1'000'000;
inline constexpr int64_t kSecond = 1000 * kMillisecond;

inline int64_t read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

// The clock that CUPTI stamps records with.
struct RecordClock {
  clockid_t id = CLOCK_REALTIME;
  int64_t to_unix_ns = 0;
};
inline constexpr RecordClock kUsualClock;
inline std::atomic<const RecordClock*> chosen_clock{&kUsualClock};
inline const RecordClock& record_clock() { return *chosen_clock.load(std::memory_order_acquire); }

// The clock of all records. It can step.
inline int64_t unix_ns() {
  const RecordClock& clock = record_clock();
  return read_clock(clock.id) + clock.to_unix_ns;
}

// On WSL, CUPTI reads CLOCK_MONOTONIC_RAW. Reading the same clock keeps our own records from drifting from
// its.
inline void follow_clock_of(int64_t cupti_now_ns) {
  constexpr int64_t kSameClockNs = 60 * kSecond;
  const int64_t raw_ns = read_clock(CLOCK_MONOTONIC_RAW);
  if (record_clock().id == CLOCK_REALTIME && std::abs(raw_ns - cupti_now_ns) < kSameClockNs)
    chosen_clock = new RecordClock{CLOCK_MONOTONIC_RAW, unix_ns() - raw_ns};
}
// For timers.
inline int64_t steady_ns() { return read_clock(CLOCK_MONOTONIC); }

inline timespec to_timespec(int64_t ns) { return {ns / kSecond, ns % kSecond}; }

// Safe in a signal handler.
inline void pause_briefly() {
  const timespec length = to_timespec(kMillisecond / 2);
  nanosleep(&length, nullptr);
}

}  // namespace gpuinject::inject
