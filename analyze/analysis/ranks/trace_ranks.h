// The ranks of a trace that is in memory.
#pragma once

#include "analyze/analysis/ranks/ranks.h"
#include "analyze/analysis/steps/steps.h"

namespace gpuinject::analyze {

// A process and one GPU that it uses. Most processes are one rank; one that drives several GPUs is several.
struct Rank {
  Index process = 0;
  Index gpu = 0;
  int64_t device = 0;
  std::string label;  // "rank 3" or "pid 1234", and "pid 1234 GPU 1" where the process has several
  Time to_unix = 0;   // what turns the trace's times into those of its collectives
};

struct Ranks : RankComparison {
  std::vector<Rank> all;  // in the order of Trace::processes; only those with GPU work
  std::vector<Collectives> collectives;
};

// With no `steps`, all collectives count as steady.
Ranks compare_ranks_of(const Trace& trace, std::span<const Steps> steps);

}  // namespace gpuinject::analyze
