// Decides when records are taken: between cudaProfilerStart and Stop, inside an NVTX range, after a delay,
// for a duration, on demand, in sampled windows. Where several are set, all must hold.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "schema/control.h"
#include "schema/settings.h"

namespace gpuinject::inject {

// Safe from any thread. It exists before CUDA starts, because a range can open earlier.
class Capture {
 public:
  explicit Capture(const schema::Settings& settings)
      : settings_(settings), demanded_(!settings.capture_on_demand) {}

  // CUDA has started. From now on `set_recording` is called at each change.
  void start(std::function<void(bool)> set_recording);
  void set_profiler_started(bool started);
  // A range with the chosen name opens. True if it is a chosen one, whose end must then be reported.
  bool range_opens();
  void range_closes();
  // From `gpuanalyze control`. A start with a duration other than 0 ends by itself.
  void demand(bool on, int64_t duration_ns);
  schema::ControlMessage status();
  // Applies the settings that go by time. Returns the time until one of them is next due.
  std::optional<int64_t> apply_timers();
  void stop_for_good();

  // If nothing was ever recorded: why, and what to do.
  std::optional<std::string> why_never_opened();

 private:
  void update();

  const schema::Settings& settings_;
  std::mutex mutex_;  // CUPTI is called under it, so no buffer callback may take it
  std::function<void(bool)> set_recording_;
  int64_t start_steady_ns_ = 0;
  std::optional<int64_t> first_open_steady_ns_;
  bool demanded_;
  std::optional<int64_t> demanded_until_steady_ns_;
  int64_t captures_ = 0;
  int64_t ranges_seen_ = 0;
  int64_t open_ranges_ = 0;
  bool profiler_started_ = false;
  bool profiler_ever_started_ = false;
  bool recording_ = false;
  bool stopped_ = false;
};

}  // namespace gpuinject::inject
