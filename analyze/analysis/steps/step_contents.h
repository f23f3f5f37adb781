// What a step holds, and how one step differs from others.
#pragma once

#include <map>
#include <string>

#include "analyze/analysis/steps/steps.h"

namespace gpuinject::analyze {

struct StepContents {
  int64_t kernels = 0;
  int64_t copies = 0;
  int64_t launch_calls = 0;
  int64_t stalls = 0;
  Time gpu_time = 0;  // summed over the work that it launched
  Time waiting = 0;
  Time outside_cuda = 0;
};

// Whether the step launched it.
bool is_own(const Process& process, const Step& step, const Operation& operation);

StepContents contents_of(const Process& process, const ProcessTimeline& timeline, const Step& step);

// Compares steps with the mean of some usual ones.
class StepComparer {
 public:
  StepComparer(const Trace& trace, const Process& process, const ProcessTimeline& timeline,
               const std::vector<Step>& usual);

  // "cudaMalloc +4.10 ms (2 more), outside CUDA +1.20 ms"
  std::string difference(const Step& step) const;

 private:
  struct Amount {
    double time = 0;
    double count = 0;
  };
  using Profile = std::map<std::string_view, Amount>;

  void add(const Step& step, double weight, Profile& profile) const;

  const Trace& trace_;
  const Process& process_;
  const ProcessTimeline& timeline_;
  Profile usual_;
};

}  // namespace gpuinject::analyze
