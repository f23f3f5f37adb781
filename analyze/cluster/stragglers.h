// Which ranks the others wait for. A collective cannot end before its last rank arrives, so that rank spends
// the least time in it. Only durations are compared, and the hosts' clocks do not matter.
#pragma once

#include <optional>
#include <vector>

#include "analyze/cluster/cohorts.h"

namespace gpuinject::analyze {

enum class Evidence : uint8_t { kNone, kCollectives, kSteps };

// A rank beside the typical one of those that do the same work.
struct Pace {
  Evidence evidence{};
  bool slow = false;
  Time late = 0;     // in all; negative for a rank that is early
  Time elapsed = 0;  // the time over which that was measured
  // How much more GPU work it ran than the typical rank, collectives aside.
  std::optional<Time> extra_gpu_work;
};

// As in `ranks`.
std::vector<Pace> measure_paces(const std::vector<RankDigest>& ranks, const std::vector<Cohort>& cohorts);

}  // namespace gpuinject::analyze
