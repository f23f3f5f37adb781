// A job's ranks compared with each other: what the parts of the cluster report share.
#pragma once

#include <string>
#include <vector>

#include "analyze/analysis/ranks/ranks.h"
#include "analyze/reports/cluster/digest.h"

namespace gpuinject::analyze {

struct Host {
  std::string name;
  std::vector<size_t> ranks;  // in Digest::ranks
  int64_t slow_ranks = 0;

  // One slow rank points at its GPU or its data; most of a host's point at the host.
  bool is_slow() const { return slow_ranks > 1 && slow_ranks * 2 > std::ssize(ranks); }
};

struct JobView {
  explicit JobView(const std::vector<RankDigest>& all);

  const std::vector<RankDigest>& ranks;
  std::vector<Pace> paces;  // as in `ranks`
  std::string reference_host;
  std::map<std::string, HostClock> clocks;  // of that host and those that are aligned with it
  std::vector<size_t> slow_ranks;           // the latest first
  std::vector<Host> hosts;                  // those with the most slow ranks first
  Interval time;                            // on the reference host's clock
  int64_t working_ranks = 0;                // those with GPU work

  Time aligned_start(const RankDigest& rank) const;
};

}  // namespace gpuinject::analyze
