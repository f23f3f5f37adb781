// The ranks of a job beside each other: who is late, and how the hosts' clocks differ. Whole traces and
// digests both come here.
#pragma once

#include <map>
#include <optional>

#include "analyze/analysis/ranks/collectives.h"

namespace gpuinject::analyze {

// Where a rank ran.
struct RankOrigin {
  std::string host;
  std::string run_id;
};

// A rank beside the typical one of those that do the same work.
struct Pace {
  bool compared = false;
  bool slow = false;
  Time late = 0;     // in all; negative for a rank that is early
  Time elapsed = 0;  // the time over which that was measured
  // How much more GPU work it ran than the typical rank, collectives aside. Empty if steps were compared.
  std::optional<Time> extra_gpu_work;
  Time gpu_work = 0;
};

struct HostClock {
  std::string reference;  // the host that it is aligned with; hosts that collectives connect have the same
  Time ahead = 0;
  Time residual = 0;
  int64_t collectives = 0;  // how many were compared
};

struct RankComparison {
  CollectiveMatch match;
  std::vector<Pace> paces;
  std::vector<Index> slow;                  // the latest first
  std::map<std::string, HostClock> clocks;  // of the hosts that share collectives with another
};

// The times are Unix times, by the clock of each rank's host.
RankComparison compare_ranks(std::span<const RankOrigin> origins, std::span<const Collectives> collectives);

// By how much one of `values` can exceed the typical one by chance, as they scatter.
Time chance_limit(std::vector<Time> values);

}  // namespace gpuinject::analyze
