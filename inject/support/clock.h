#pragma once

#include <cstdint>
#include <ctime>

namespace gpuinject::inject {

inline constexpr int64_t kMillisecond = 1'000'000;
inline constexpr int64_t kSecond = 1000 * kMillisecond;

inline int64_t read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

// CUPTI's clock, and so the clock of all records. It can step.
inline int64_t unix_ns() { return read_clock(CLOCK_REALTIME); }
// For timers.
inline int64_t steady_ns() { return read_clock(CLOCK_MONOTONIC); }

inline timespec to_timespec(int64_t ns) { return {ns / kSecond, ns % kSecond}; }

// Safe in a signal handler.
inline void pause_briefly() {
  const timespec length = to_timespec(kMillisecond / 2);
  nanosleep(&length, nullptr);
}

}  // namespace gpuinject::inject
