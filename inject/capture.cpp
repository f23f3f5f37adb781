#include "inject/capture.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "inject/support/clock.h"
#include "schema/records.h"

namespace gpuinject::inject {
namespace {

struct SamplePhase {
  bool in_window = true;
  int64_t left_ns = INT64_MAX;
};

// Periods count from 1970, and a hash of its number places each one's window. So all ranks agree without
// talking, and no loop of the program stays in step with the windows.
SamplePhase sample_phase(const schema::Settings& settings) {
  if (settings.sample_period_ns == 0) return {};
  const int64_t now_ns = read_clock(CLOCK_REALTIME);
  std::mt19937_64 hash(now_ns / settings.sample_period_ns);
  const auto start_ns =
      static_cast<int64_t>(hash() % (settings.sample_period_ns - settings.sample_window_ns));
  const int64_t end_ns = start_ns + settings.sample_window_ns;
  const int64_t at_ns = now_ns % settings.sample_period_ns;
  if (at_ns < start_ns) return {false, start_ns - at_ns};
  return {at_ns < end_ns, (at_ns < end_ns ? end_ns : settings.sample_period_ns) - at_ns};
}

}  // namespace

void Capture::update() {
  if (!set_recording_) return;
  const int64_t now_ns = steady_ns();
  const bool expired = settings_.duration_ns && first_open_steady_ns_ &&
                       now_ns - *first_open_steady_ns_ >= *settings_.duration_ns;
  if (demanded_until_steady_ns_ && now_ns >= *demanded_until_steady_ns_) {
    demanded_ = false;
    demanded_until_steady_ns_.reset();
  }
  const bool wanted = !stopped_ && !expired && demanded_ && sample_phase(settings_).in_window &&
                      now_ns - start_steady_ns_ >= settings_.delay_ns &&
                      (!settings_.capture_by_profiler_api || profiler_started_) &&
                      (settings_.capture_range.empty() || open_ranges_ > 0);
  if (wanted == recording_) return;
  recording_ = wanted;
  if (wanted) ++captures_;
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
  if (settings_.delay_ns == 0 && !settings_.duration_ns && !settings_.is_controllable()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  // Before the update, so that nothing falls due in between and is missed.
  const int64_t now_ns = steady_ns();
  const int64_t sample_left_ns = std::min(sample_phase(settings_).left_ns, kSecond);
  update();
  int64_t next_ns = now_ns + sample_left_ns;
  for (const int64_t due_ns :
       {first_open_steady_ns_ ? *first_open_steady_ns_ + settings_.duration_ns.value_or(0)
                              : start_steady_ns_ + settings_.delay_ns,
        demanded_until_steady_ns_.value_or(0)}) {
    if (due_ns > now_ns) next_ns = std::min(next_ns, due_ns);
  }
  return std::max<int64_t>(next_ns - steady_ns(), 0);
}

void Capture::demand(bool on, int64_t duration_ns) {
  const std::lock_guard lock(mutex_);
  demanded_ = on;
  demanded_until_steady_ns_.reset();
  update();
  if (duration_ns > 0) demanded_until_steady_ns_ = steady_ns() + std::min(duration_ns, schema::kLatestTime);
}

schema::ControlMessage Capture::status() {
  using State = schema::ControlMessage::State;
  const std::lock_guard lock(mutex_);
  return {.state = recording_  ? State::kRecording
                   : demanded_ ? State::kWaiting
                               : State::kDormant,
          .captures = captures_,
          .duration_ns =
              demanded_until_steady_ns_ ? std::max<int64_t>(*demanded_until_steady_ns_ - steady_ns(), 1) : 0};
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
  if (!demanded_) return "`gpuanalyze TRACE control start` was not given while the program ran.";
  if (lived_ns < 2 * settings_.sample_period_ns && !settings_.program_captures()) {
    return fmt::format(
        "the program ended {:.3g} s after CUDA started, before its first sampled window. Shorten the period "
        "of "
        "GPUINJECT_SAMPLE.",
        seconds(lived_ns));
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
