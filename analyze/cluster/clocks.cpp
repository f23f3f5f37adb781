#include "analyze/cluster/clocks.h"

#include <cstdlib>

namespace gpuinject::analyze {
namespace {

HostClock fit(std::vector<Time> differences) {
  const Time ahead = median(differences);
  for (Time& difference : differences) difference = std::abs(difference / 2 - ahead / 2);
  return {std::clamp(ahead, -kForever, kForever), std::min(median(std::move(differences)), kForever) * 2};
}

// Aligns the cohort's new hosts with `anchor`, whose host is aligned.
void align_with(const RankDigest& anchor, const Cohort& cohort, const std::vector<RankDigest>& ranks,
                Clocks& clocks) {
  const Time anchor_start = clocks.aligned_start(anchor);
  std::map<std::string, std::vector<Time>> differences;
  for (const size_t member : cohort.members) {
    const RankDigest& rank = ranks[member];
    if (clocks.hosts.contains(rank.host)) continue;
    for (size_t index = 0; index < cohort.checkpoints; ++index) {
      differences[rank.host].push_back(rank.start_unix_ns - anchor_start +
                                       cohort.checkpoint(rank, index).end -
                                       cohort.checkpoint(anchor, index).end);
    }
  }
  for (auto& [host, measured] : differences) clocks.hosts[host] = fit(std::move(measured));
  const auto compared = static_cast<int64_t>(cohort.checkpoints);
  if (!differences.empty() && (clocks.collectives == 0 || compared < clocks.collectives)) {
    clocks.collectives = compared;
  }
}

}  // namespace

Time Clocks::aligned_start(const RankDigest& rank) const {
  const auto clock = hosts.find(rank.host);
  return std::clamp<Time>(rank.start_unix_ns - (clock == hosts.end() ? 0 : clock->second.ahead), 0, kForever);
}

Clocks align_clocks(const std::vector<RankDigest>& ranks, const std::vector<Cohort>& cohorts) {
  Clocks clocks{.reference = ranks[cohorts.empty() ? 0 : cohorts[0].members[0]].host};
  clocks.hosts[clocks.reference] = {};
  // A cohort that shares a host with an aligned one can be aligned in turn.
  for (size_t aligned = 0; aligned < clocks.hosts.size();) {
    aligned = clocks.hosts.size();
    for (const Cohort& cohort : cohorts) {
      const auto anchor = std::find_if(cohort.members.begin(), cohort.members.end(), [&](size_t member) {
        return clocks.hosts.contains(ranks[member].host);
      });
      if (anchor != cohort.members.end()) align_with(ranks[*anchor], cohort, ranks, clocks);
    }
  }
  return clocks;
}

}  // namespace gpuinject::analyze
