#pragma once

#include "analyze/reports/cluster/digest.h"

namespace gpuinject::analyze {

// Sums the profiling windows of each imported process, which were digested apart. They must be neighbours, in
// the order of time.
void join_windows_of_ranks(std::vector<RankDigest>& ranks);

}  // namespace gpuinject::analyze
