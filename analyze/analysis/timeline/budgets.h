#pragma once

#include "analyze/analysis/timeline/timeline.h"

namespace gpuinject::analyze {

// The GPU's parts sum to `wall`, and so do the host's.
struct Budgets {
  Time wall = 0;

  // Means over the GPUs.
  Time gpu_busy = 0;
  Time gpu_idle = 0;
  Time gpu_unrecorded = 0;

  // All threads of all processes together.
  Time launching = 0;
  Time waiting = 0;
  Time other_calls = 0;
  Time outside_cuda = 0;
  Time host_unrecorded = 0;
};

Budgets measure_budgets(const Trace& trace, const Timeline& timeline, const std::vector<Index>& gpus,
                        const IntervalSet& window);

}  // namespace gpuinject::analyze
