#include "analyze/analysis/ranks/collectives.h"

#include <tuple>

#include "analyze/analysis/ranks/collective_pairs.h"
#include "analyze/base/parallel.h"
#include "analyze/base/statistics.h"

namespace gpuinject::analyze {
namespace {

// Each attempt compares one rank with all that are left, so ranks that match nothing must not go on forever.
constexpr int kMostFailedLeaders = 8;

struct Arrival {
  Index meeting = 0;  // the leader's collective
  Index rank = 0;
  Index collective = 0;
  Time start = 0;  // on the leader's clock
};

// `arrivals` are those of one meeting, by start.
void add_meeting(std::span<const Collectives> ranks, std::span<const Arrival> arrivals,
                 std::vector<Lateness>& sums) {
  const Arrival& last = arrivals.back();
  const Time typical = median_of(
      arrivals.size(), [&](size_t position) { return arrivals[position].start; }, Middle::kLower);
  for (const Arrival& arrival : arrivals) {
    const Collective& collective = ranks[arrival.rank][arrival.collective];
    Lateness& lateness = sums[arrival.rank];
    ++lateness.matched;
    lateness.late += std::max<Time>(arrival.start - typical, 0);
    lateness.waited += std::min(last.start - arrival.start, collective.end - collective.start);
  }
  sums[last.rank].times_last += last.start > arrivals.front().start ? 1 : 0;
  sums[last.rank].held_up += last.start - arrivals[arrivals.size() - 2].start;
}

void add_if_shared(std::span<const Arrival> arrivals, RankGroup& group) {
  std::vector<Index> collectives(group.compared.size(), kNone);
  for (const Arrival& arrival : arrivals) {
    const auto member = std::ranges::lower_bound(group.compared, arrival.rank);
    if (member != group.compared.end() && *member == arrival.rank)
      collectives[member - group.compared.begin()] = arrival.collective;
  }
  if (std::ranges::count(collectives, kNone) == 0) group.shared.push_back(std::move(collectives));
}

void add_meetings(std::span<const Collectives> ranks, BigVector<Arrival>& arrivals, CollectiveMatch& match) {
  std::sort(arrivals.begin(), arrivals.end(), [](const Arrival& left, const Arrival& right) {
    return std::tie(left.meeting, left.start, left.rank) < std::tie(right.meeting, right.start, right.rank);
  });
  for (const Arrival *first = arrivals.begin(), *last = first; first != arrivals.end(); first = last) {
    while (last != arrivals.end() && last->meeting == first->meeting) ++last;
    if (last - first < 2) continue;
    add_meeting(ranks, {first, last}, match.ranks);
    match.meetings.push_back({last[-1].rank, last[-1].collective, static_cast<Index>(last - first),
                              last[-1].start - first->start});
    if (!std::all_of(first, last, [&](const Arrival& one) { return ranks[one.rank][one.collective].steady; }))
      continue;
    add_meeting(ranks, {first, last}, match.steady_ranks);
    add_if_shared({first, last}, match.groups.back());
  }
}

RankClock clock_of(const Collectives& ours, const Collectives& theirs,
                   const std::vector<CollectivePair>& pairs) {
  std::vector<Time> offsets;
  offsets.reserve(pairs.size());
  for (const CollectivePair& pair : pairs) offsets.push_back(theirs[pair.theirs].end - ours[pair.ours].end);
  const Time ahead = median(offsets, Middle::kMean);
  for (Time& offset : offsets) offset = std::abs(offset - ahead);
  return {ahead, median(std::move(offsets))};
}

// A rank that was killed early must not shorten the comparison of the others.
RankGroup group_of(const std::vector<Index>& candidates,
                   const std::vector<std::vector<CollectivePair>>& pairs, const Collectives& leader) {
  const auto shared_time = [&](const std::vector<CollectivePair>& own) {
    return leader[own.back().ours].end - leader[own.front().ours].end;
  };
  std::vector<Time> times;
  for (const std::vector<CollectivePair>& own : pairs) {
    if (!own.empty()) times.push_back(shared_time(own));
  }
  const Time usual = median(std::move(times));
  RankGroup group;
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (index > 0 && pairs[index].empty()) continue;
    group.members.push_back(candidates[index]);
    if (index == 0 || 2 * shared_time(pairs[index]) >= usual) group.compared.push_back(candidates[index]);
  }
  std::ranges::sort(group.members);
  std::ranges::sort(group.compared);
  return group;
}

// Matches the first of `group` with the others, and returns those that have nothing in common with it.
std::vector<Index> match_group(std::span<const Collectives> ranks, const std::vector<Index>& group,
                               CollectiveMatch& match) {
  const Index leader = group[0];

  std::vector<std::vector<CollectivePair>> pairs(group.size());
  parallel_for(group.size() - 1, [&](size_t other) {
    pairs[other + 1] = pair_collectives(ranks[leader], ranks[group[other + 1]]);
  });
  BigVector<Arrival> arrivals;
  for (Index index = 0; index < ranks[leader].size(); ++index)
    arrivals.push_back({index, leader, index, ranks[leader][index].start});
  std::vector<Index> strangers;
  for (size_t member = 1; member < group.size(); ++member) {
    const Index rank = group[member];
    if (pairs[member].empty()) {
      strangers.push_back(rank);
      continue;
    }
    match.clocks[rank] = clock_of(ranks[leader], ranks[rank], pairs[member]);
    for (const CollectivePair& pair : pairs[member])
      arrivals.push_back({pair.ours, rank, pair.theirs, ranks[rank][pair.theirs].start - pair.offset});
  }
  if (strangers.size() + 1 == group.size()) return strangers;
  const std::vector<Index>& members =
      match.groups.emplace_back(group_of(group, pairs, ranks[leader])).members;
  const Time first_ahead = match.clocks[members[0]].ahead;
  for (const Index member : members) match.clocks[member].ahead -= first_ahead;
  add_meetings(ranks, arrivals, match);
  return strangers;
}

}  // namespace

CollectiveMatch match_collectives(std::span<const Collectives> ranks) {
  CollectiveMatch match{std::vector<Lateness>(ranks.size()), std::vector<Lateness>(ranks.size()),
                        std::vector<RankClock>(ranks.size())};
  std::vector<Index> left;
  for (Index rank = 0; rank < ranks.size(); ++rank) {
    if (!ranks[rank].empty()) left.push_back(rank);
  }
  std::stable_sort(left.begin(), left.end(),
                   [&](Index one, Index other) { return ranks[one].size() > ranks[other].size(); });
  for (int failed = 0; left.size() > 1 && failed < kMostFailedLeaders;) {
    const size_t before = left.size();
    left = match_group(ranks, left, match);
    failed += left.size() + 1 == before ? 1 : 0;
  }
  std::ranges::stable_sort(match.groups, std::greater(),
                           [](const RankGroup& group) { return group.members.size(); });
  return match;
}

}  // namespace gpuinject::analyze
