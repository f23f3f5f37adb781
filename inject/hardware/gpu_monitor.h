// The thread that samples the clocks, and on request the counters, of each GPU that the process uses. It is
// not the flusher, since the driver can take its time over either.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "inject/hardware/counter_sampler.h"
#include "inject/hardware/nvml_device.h"
#include "inject/life/ending.h"
#include "inject/store/writer_thread.h"
#include "inject/tracer.h"

namespace gpuinject::inject {

class GpuMonitor {
 public:
  GpuMonitor(Tracer& tracer, const Cupti& cupti, WriterThread& writer, const Ending& ending)
      : tracer_(tracer), cupti_(cupti), writer_(writer), ending_(ending) {}

  // A context has been made. With counters, it waits a little for them, so that the first kernel has some.
  void watch(CUcontext context);
  void set_recording(bool on);
  // Takes the last samples. The thread leaves the driver alone once the process is ending.
  void finish(bool for_good = false);

 private:
  struct Gpu {
    std::optional<NvmlDevice> nvml;
    std::optional<CounterSampler> counters;
    schema::GpuState stored;
  };

  void run();
  void open_new_gpus();
  void start_counters(Gpu& gpu, uint32_t device);
  void sample_clocks(Gpu& gpu);
  void sample_counters(Gpu& gpu);

  Tracer& tracer_;
  const Cupti& cupti_;
  WriterThread& writer_;
  const Ending& ending_;
  std::atomic<uint64_t> wanted_ = 0;  // a bit for each device
  std::atomic<uint64_t> opened_ = 0;
  std::atomic<int64_t> recorded_until_unix_ns_ = 0;
  std::atomic<bool> counters_stopped_ = false;
  std::timed_mutex mutex_;
  std::map<uint32_t, Gpu> gpus_;
};

}  // namespace gpuinject::inject
