#include "inject/hardware/gpu_monitor.h"

#include <unistd.h>

#include <chrono>
#include <limits>
#include <thread>

#include "inject/support/clock.h"
#include "inject/support/guest.h"

namespace gpuinject::inject {
namespace {

constexpr std::chrono::milliseconds kPauseForClocks{100};
constexpr std::chrono::milliseconds kPauseForCounters{50};
constexpr int64_t kLongestWaitForCountersNs = 3 * kSecond;
// Power and temperature always change a little, and alone are not worth more rows than this.
constexpr int64_t kUnchangedClocksPeriodNs = 450 * kMillisecond;
constexpr uint32_t kMostDevices = std::numeric_limits<uint64_t>::digits;

}  // namespace

void GpuMonitor::watch(CUcontext context) {
  uint32_t device = 0;
  if ((!tracer_.settings.clocks && !tracer_.settings.counters) || cupti_.get_device_id == nullptr ||
      cupti_.get_device_id(context, &device) != CUPTI_SUCCESS || device >= kMostDevices)
    return;
  const uint64_t bit = uint64_t{1} << device;
  if (wanted_.fetch_or(bit) == 0) start_thread("gpuinject-gpu", [this] { run(); });
  const int64_t deadline_ns = steady_ns() + kLongestWaitForCountersNs;
  while (tracer_.settings.counters && (opened_ & bit) == 0 && steady_ns() < deadline_ns) pause_briefly();
}

void GpuMonitor::set_recording(bool on) { recorded_until_unix_ns_ = on ? INT64_MAX : unix_ns(); }

void GpuMonitor::run() {
  writer_.post_own_thread(gettid());
  const auto pause = tracer_.settings.counters ? kPauseForCounters : kPauseForClocks;
  for (; !tracer_.queue.is_closed(); std::this_thread::sleep_for(pause)) {
    const std::lock_guard lock(mutex_);
    if (ending_.reason() != nullptr) continue;
    open_new_gpus();
    for (auto& [device, gpu] : gpus_) {
      sample_clocks(gpu);
      sample_counters(gpu);
    }
  }
}

void GpuMonitor::finish(bool for_good) {
  const std::unique_lock lock(mutex_, std::chrono::system_clock::now() + std::chrono::seconds(2));
  if (lock) {
    for (auto& [device, gpu] : gpus_) sample_counters(gpu);
  }
  if (for_good) counters_stopped_ = true;
}

// CUPTI loads its library of metrics only now, and that library's statics would be destroyed before the trace
// is finished. So after a first use of it, a handler is registered that runs before those destructors.
void GpuMonitor::start_counters(Gpu& gpu, uint32_t device) {
  gpu.counters.emplace(cupti_, device);
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  gpu.counters->collect(INT64_MAX);
  static const auto owner = std::pair(this, getpid());
  std::atexit([] {
    if (getpid() != owner.second) return;
    guarded([] { owner.first->finish(true); });
  });
}

void GpuMonitor::open_new_gpus() {
  for (uint32_t device = 0; device < kMostDevices; ++device) {
    if (((wanted_ & ~opened_) >> device & 1) == 0) continue;
    Gpu& gpu = gpus_[device];
    gpu.nvml = NvmlDevice::open(device);
    try {
      if (tracer_.settings.counters) start_counters(gpu, device);
    } catch (const CannotTrace& reason) {
      tracer_.queue.note(reason.code, reason.what());
    }
    opened_ |= uint64_t{1} << device;
  }
}

void GpuMonitor::sample_clocks(Gpu& gpu) {
  const int64_t now_unix_ns = unix_ns();
  if (!gpu.nvml || now_unix_ns > recorded_until_unix_ns_) return;
  if (gpu.counters && gpu.nvml->processes() > 1) {
    tracer_.queue.note("counters_shared",
                       "the hardware counters include the work of other processes, because they share this "
                       "GPU. Have it to yourself for exact figures.");
  }
  if (!tracer_.settings.clocks) return;
  schema::GpuState state = gpu.nvml->read();
  state.process = Recorder::kProcess;
  state.time_ns = now_unix_ns - tracer_.origin_unix_ns;
  if (state.sm_mhz == gpu.stored.sm_mhz && state.reasons == gpu.stored.reasons &&
      state.time_ns - gpu.stored.time_ns < kUnchangedClocksPeriodNs)
    return;
  gpu.stored = state;
  tracer_.queue.post([state](Recorder& recorder) { recorder.writer().add(state); });
}

void GpuMonitor::sample_counters(Gpu& gpu) {
  if (!gpu.counters || counters_stopped_) return;
  try {
    tracer_.queue.post([samples = gpu.counters->collect(recorded_until_unix_ns_),
                        origin = tracer_.origin_unix_ns](Recorder& recorder) {
      for (schema::CounterSample sample : samples) {
        sample.process = Recorder::kProcess;
        sample.start_ns -= origin;
        sample.end_ns -= origin;
        if (recorder.was_captured(sample.start_ns, sample.end_ns)) recorder.writer().add(sample);
      }
    });
  } catch (const CannotTrace& reason) {
    tracer_.queue.note(reason.code, reason.what());
    gpu.counters.reset();
  }
}

}  // namespace gpuinject::inject
