#include "analyze/cluster/cohorts.h"

#include <cstdlib>
#include <numeric>

namespace gpuinject::analyze {
namespace {

// Fewer leave too little to compare.
constexpr int64_t kFewestCollectives = 4;

Cohort cohort_of(std::vector<size_t> members, const std::vector<RankDigest>& ranks) {
  Cohort cohort{.members = std::move(members)};
  int64_t shared = kForever;
  for (const size_t member : cohort.members) {
    cohort.stride = std::max(cohort.stride, ranks[member].collectives.stride);
    shared = std::min(shared, ranks[member].collectives.count);
  }
  cohort.checkpoints = static_cast<size_t>((shared - 1) / cohort.stride + 1);
  return cohort;
}

// The ranks of a job that was killed stop at different collectives, so `other` may have fewer than `leader`.
bool runs_with(size_t leader, size_t other, const std::vector<RankDigest>& ranks) {
  if (ranks[other].collectives.count * 2 < ranks[leader].collectives.count) return false;
  const Cohort pair = cohort_of({leader, other}, ranks);
  const size_t last = pair.checkpoints - 1;
  if (pair.checkpoint(ranks[leader], last).sequence != pair.checkpoint(ranks[other], last).sequence)
    return false;
  const Time elapsed = pair.growth(ranks[leader], &Checkpoint::end, 0, last);
  return elapsed > 0 &&
         std::abs(pair.growth(ranks[other], &Checkpoint::end, 0, last) - elapsed) <= elapsed / 10;
}

}  // namespace

std::vector<Cohort> find_cohorts(const std::vector<RankDigest>& ranks) {
  std::vector<size_t> longest_first(ranks.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::stable_sort(longest_first.begin(), longest_first.end(), [&](size_t left, size_t right) {
    return ranks[left].collectives.count > ranks[right].collectives.count;
  });
  std::vector<std::vector<size_t>> groups;
  for (const size_t rank : longest_first) {
    if (ranks[rank].collectives.count < kFewestCollectives) break;
    const auto group = std::find_if(groups.begin(), groups.end(),
                                    [&](const auto& members) { return runs_with(members[0], rank, ranks); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(rank);
  }
  std::vector<Cohort> cohorts;
  for (std::vector<size_t>& members : groups) {
    std::sort(members.begin(), members.end());
    if (members.size() > 1) cohorts.push_back(cohort_of(std::move(members), ranks));
  }
  std::stable_sort(cohorts.begin(), cohorts.end(), [](const Cohort& left, const Cohort& right) {
    return left.members.size() > right.members.size();
  });
  return cohorts;
}

}  // namespace gpuinject::analyze
