#include "analyze/analysis/ranks/ranks.h"

#include "analyze/analysis/thresholds.h"
#include "analyze/base/statistics.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// A collective cannot end before its last rank arrives, so the rank that the others wait for spends the least
// time in collectives. That also spares a rank that is late only because it waited for another.
class GroupComparer {
 public:
  GroupComparer(const RankGroup& group, std::span<const Collectives> ranks) : group_(group), ranks_(ranks) {}

  void measure(std::vector<Pace>& paces) const {
    const size_t last = group_.shared.size() - 1;
    const std::vector<Time> waited = growths(&RunningTotals::in_collectives, 0, last);
    const std::vector<Time> worked = growths(&RunningTotals::other_work, 0, last);
    const std::vector<Time> pauses = longest_pauses();
    const Time elapsed = at(last, 0).end - at(0, 0).end;
    const Time typical_wait = median(waited);
    const Time typical_work = median(worked, Middle::kLower);
    // Waiting in a collective costs nothing while the rank's other kernels run beside it.
    const Time exposed = median(growths(&RunningTotals::exposed, 0, last));
    std::vector<Time> late;
    late.reserve(waited.size());
    for (const Time own : waited) late.push_back(typical_wait - own);
    const Time scatter = chance_limit(late);
    for (size_t member = 0; member < late.size(); ++member) {
      // One pause, such as to compile or to save the model, does not make a rank slow.
      const bool mostly_one_pause = 2 * pauses[member] >= late[member];
      const Time lasting = std::min(late[member] - (mostly_one_pause ? pauses[member] : 0), exposed);
      paces[group_.compared[member]] = {
          .compared = true,
          .slow = share_of(lasting, elapsed) >= kSmallestShare && lasting > scatter,
          .late = late[member],
          .elapsed = elapsed,
          .extra_gpu_work = worked[member] - typical_work,
          .gpu_work = worked[member]};
    }
  }

 private:
  const Collective& at(size_t shared, size_t member) const {
    return ranks_[group_.compared[member]][group_.shared[shared][member]];
  }

  std::vector<Time> growths(Time RunningTotals::*total, size_t first, size_t last) const {
    std::vector<Time> values;
    for (size_t member = 0; member < group_.compared.size(); ++member)
      values.push_back(at(last, member).so_far.*total - at(first, member).so_far.*total);
    return values;
  }

  // For each member, the most that it was late to one collective.
  std::vector<Time> longest_pauses() const {
    std::vector<Time> pauses(group_.compared.size());
    for (size_t shared = 1; shared < group_.shared.size(); ++shared) {
      std::vector<Time> longest(pauses.size());
      for (size_t member = 0; member < pauses.size(); ++member) {
        for (const Collective* one = &at(shared, member); one > &at(shared - 1, member); --one)
          longest[member] = std::max(longest[member], one->longest);
      }
      const std::vector<Time> waited = growths(&RunningTotals::in_collectives, shared - 1, shared);
      const Time typical = median(waited);
      const Time most = median(std::move(longest));
      for (size_t member = 0; member < pauses.size(); ++member)
        pauses[member] = std::max(pauses[member], std::min(typical - waited[member], most));
    }
    return pauses;
  }

  const RankGroup& group_;
  std::span<const Collectives> ranks_;
};

// Adds the group's hosts. They join the clock of one that an earlier group has aligned, if there is one.
void align_hosts(const RankGroup& group, std::span<const RankOrigin> origins, const CollectiveMatch& match,
                 std::map<std::string, HostClock>& clocks) {
  std::map<std::string, std::vector<Index>> hosts;
  const RankOrigin& first = origins[group.members[0]];
  for (const Index rank : group.members) {
    if (match.ranks[rank].matched >= kFewestForClocks && origins[rank].run_id == first.run_id)
      hosts[origins[rank].host].push_back(rank);
  }
  if (hosts.size() < 2 || !hosts.contains(first.host)) return;
  const auto typical = [&](const std::string& host, auto measure) {
    std::vector<Time> values;
    for (const Index rank : hosts[host]) values.push_back(measure(rank));
    return median(std::move(values), Middle::kMean);
  };
  const auto ahead = [&](const std::string& host) {
    return typical(host, [&](Index rank) { return match.clocks[rank].ahead; });
  };
  const auto known =
      std::ranges::find_if(hosts, [&](const auto& host) { return clocks.contains(host.first); });
  const std::string& anchor = known == hosts.end() ? first.host : known->first;
  const HostClock base = known == hosts.end() ? HostClock{anchor} : clocks[anchor];
  for (const auto& [host, ranks] : hosts) {
    clocks.try_emplace(host, HostClock{base.reference, base.ahead + ahead(host) - ahead(anchor),
                                       typical(host, [&](Index rank) { return match.clocks[rank].residual; }),
                                       match.ranks[ranks[0]].matched});
  }
}

}  // namespace

// Late ranks lie above the median, so they do not widen the distance to the lower quartile.
Time chance_limit(std::vector<Time> values) {
  const Time quartile = nth_smallest(values, (values.size() - 1) / 4);
  return kLeastSpreads *
         std::min(median(std::move(values), Middle::kLower) - quartile, kForever / kLeastSpreads);
}

RankComparison compare_ranks(std::span<const RankOrigin> origins, std::span<const Collectives> collectives) {
  RankComparison result{match_collectives(collectives), std::vector<Pace>(origins.size())};
  for (const RankGroup& group : result.match.groups) {
    if (group.compared.size() > 1 && group.shared.size() >= kFewestToCompare)
      GroupComparer(group, collectives).measure(result.paces);
    align_hosts(group, origins, result.match, result.clocks);
  }
  for (Index rank = 0; rank < origins.size(); ++rank) {
    if (result.paces[rank].slow) result.slow.push_back(rank);
  }
  std::ranges::stable_sort(result.slow, std::greater(), [&](Index rank) { return result.paces[rank].late; });
  return result;
}

}  // namespace gpuinject::analyze
