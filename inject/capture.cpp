#include "inject/capture.h"

#include <fmt/core.h>

#include <algorithm>

#include "inject/support/clock.h"

namespace gpuinject::inject {

void Capture::update() {
  if (!set_recording_) return;
  const int64_t now_ns = steady_ns();
  const bool expired = settings_.duration_ns && first_open_steady_ns_ &&
                       now_ns - *first_open_steady_ns_ >= *settings_.duration_ns;
  const bool wanted = !stopped_ && !expired && now_ns - start_steady_ns_ >= settings_.delay_ns &&
                      (!settings_.capture_by_profiler_api || profiler_started_) &&
                      (settings_.capture_range.empty() || open_ranges_ > 0);
  if (wanted == recording_) return;
  recording_ = wanted;
  if (!first_open_steady_ns_) first_open_steady_ns_ = now_ns;
  set_recording_(wanted);
}

void Capture::start(std::function<void(bool)> set_recording) {
  const std::lock_guard lock(mutex_);
  set_recording_ = std::move(set_recording);
  start_steady_ns_ = steady_ns();
  update();
}

void Capture::set_profiler_started(bool started) {
  const std::lock_guard lock(mutex_);
  profiler_started_ = started;
  profiler_ever_started_ |= started;
  update();
}

bool Capture::range_opens() {
  const std::lock_guard lock(mutex_);
  ++ranges_seen_;
  if (settings_.capture_occurrence != 0 && ranges_seen_ != settings_.capture_occurrence) return false;
  ++open_ranges_;
  update();
  return true;
}

void Capture::range_closes() {
  const std::lock_guard lock(mutex_);
  open_ranges_ = std::max<int64_t>(open_ranges_ - 1, 0);
  update();
}

std::optional<int64_t> Capture::apply_timers() {
  if (settings_.delay_ns == 0 && !settings_.duration_ns) return std::nullopt;
  const std::lock_guard lock(mutex_);
  update();
  const int64_t due_ns = first_open_steady_ns_ ? *first_open_steady_ns_ + settings_.duration_ns.value_or(0)
                                               : start_steady_ns_ + settings_.delay_ns;
  const int64_t left_ns = due_ns - steady_ns();
  return left_ns > 0 ? std::optional(left_ns) : std::nullopt;
}

void Capture::stop_for_good() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  update();
}

std::optional<std::string> Capture::why_never_opened() {
  const std::lock_guard lock(mutex_);
  if (first_open_steady_ns_ || !set_recording_ || stopped_) return std::nullopt;
  const int64_t lived_ns = steady_ns() - start_steady_ns_;
  const auto seconds = [](int64_t ns) { return static_cast<double>(ns) / kSecond; };
  if (lived_ns < settings_.delay_ns) {
    return fmt::format(
        "the program ended {:.3g} s after CUDA started, within the delay of {:g} s. Shorten "
        "GPUINJECT_DELAY.",
        seconds(lived_ns), seconds(settings_.delay_ns));
  }
  if (settings_.capture_by_profiler_api && !profiler_ever_started_) {
    return "the program never called cudaProfilerStart. Add that call, or unset GPUINJECT_CAPTURE.";
  }
  if (!settings_.capture_range.empty() && ranges_seen_ == 0) {
    return fmt::format(
        "no NVTX range named '{}' opened. Check GPUINJECT_CAPTURE_RANGE against the program's "
        "ranges. If the program calls NVTX before CUDA starts, use `gpuanalyze run`.",
        settings_.capture_range);
  }
  if (ranges_seen_ < settings_.capture_occurrence) {
    return fmt::format("the range '{}' opened {} times, and GPUINJECT_CAPTURE_RANGE asks for number {}.",
                       settings_.capture_range, ranges_seen_, settings_.capture_occurrence);
  }
  return "the capture settings never all held at once while CUDA ran. Use fewer of them.";
}

}  // namespace gpuinject::inject
