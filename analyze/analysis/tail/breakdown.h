// Where the time of a request, a step or a range went, in parts that sum to it, and how much work it had.
#pragma once

#include <map>
#include <set>
#include <variant>

#include "analyze/analysis/run.h"

namespace gpuinject::analyze {

enum class InCuda : uint8_t {
  kOwnWork,    // GPU work that it launched, up to its last wait
  kOtherWork,  // it waits, and the GPU runs something else
  kWaiting,    // it waits, and the GPU runs nothing that the trace holds
  kLaunching,
  kAllocating,
  kLoadingCode,
  kBuildingGraphs,
  kOtherCalls,
  kTracer,
};
using TimeUse = std::variant<Why, InCuda>;

// Sums over `instances`.
struct Breakdown {
  int64_t instances = 0;
  Time duration = 0;
  std::map<TimeUse, Time> time;
  std::map<TimeUse, PlaceTally> places;

  int64_t operations = 0;
  int64_t sampled_nodes = 0;  // those of graph launches that were recorded by nodes, where others were not
  int64_t gpu_threads = 0;    // that its kernels started
  int64_t uploaded_bytes = 0;
  Time gpu_time = 0;
  std::map<Index, Time> gpu_time_by_name;
  int64_t clock_mhz = 0;

  Time shared_gpu_time = 0;  // in which other work ran beside its own
  std::map<Index, Time> other_work_by_name;
  int64_t other_launches = 0;  // of other threads meanwhile
  Time without_core = 0;
  Time unsampled = 0;  // a part of Why::kRunning
  HostSpan longest_wait;

  Time mean(int64_t Breakdown::*sum) const { return this->*sum / instances; }
  Time mean(TimeUse use) const { return time.contains(use) ? time.at(use) / instances : 0; }
};

class TimeSplitter {
 public:
  TimeSplitter(const Run& run, Index process);

  Breakdown break_down(std::span<const Step> instances) const;

 private:
  class OneInstance;

  const Run& run_;
  const Process& process_;
  const ProcessTimeline& timeline_;
  const HostSpans& host_;
  ThreadSpans spans_;
  std::vector<const Process*> neighbours_;  // the processes that use one of its GPUs, and itself
};

}  // namespace gpuinject::analyze
