// Puts the hosts on one clock. A collective ends at nearly the same moment on all its ranks, so the
// difference between the recorded ends is the difference between the clocks.
#pragma once

#include <map>
#include <string>

#include "analyze/cluster/cohorts.h"

namespace gpuinject::analyze {

struct HostClock {
  Time ahead = 0;     // of the reference host's: the median over its ranks and the checkpoints
  Time residual = 0;  // the median of how far the ends still differ
};

struct Clocks {
  std::string reference;
  int64_t collectives = 0;                 // how many were compared, at least, for each host
  std::map<std::string, HostClock> hosts;  // those that could be aligned, the reference among them

  Time aligned_start(const RankDigest& rank) const;
};

Clocks align_clocks(const std::vector<RankDigest>& ranks, const std::vector<Cohort>& cohorts);

}  // namespace gpuinject::analyze
