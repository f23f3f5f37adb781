#include "analyze/trace/collectives.h"

#include <fmt/core.h>

#include <map>
#include <tuple>

#include "analyze/support/parallel.h"
#include "analyze/trace/collective_pairs.h"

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
                 CollectiveMatch& match) {
  const Arrival& last = arrivals.back();
  const Time typical = arrivals[(arrivals.size() - 1) / 2].start;
  for (const Arrival& arrival : arrivals) {
    const Collective& collective = ranks[arrival.rank][arrival.collective];
    Lateness& lateness = match.ranks[arrival.rank];
    ++lateness.matched;
    lateness.late += std::max<Time>(arrival.start - typical, 0);
    lateness.waited += std::min(last.start - arrival.start, collective.end - collective.start);
  }
  const Time held_up = last.start - arrivals[arrivals.size() - 2].start;
  const Time spread = last.start - arrivals.front().start;
  match.ranks[last.rank].times_last += spread > 0 ? 1 : 0;
  match.ranks[last.rank].held_up += held_up;
  match.meetings.push_back(
      {last.rank, last.collective, static_cast<Index>(arrivals.size()), spread, held_up});
}

void add_meetings(std::span<const Collectives> ranks, BigVector<Arrival>& arrivals, CollectiveMatch& match) {
  std::sort(arrivals.begin(), arrivals.end(), [](const Arrival& left, const Arrival& right) {
    return std::tie(left.meeting, left.start, left.rank) < std::tie(right.meeting, right.start, right.rank);
  });
  for (const Arrival *first = arrivals.begin(), *last = first; first != arrivals.end(); first = last) {
    while (last != arrivals.end() && last->meeting == first->meeting) ++last;
    if (last - first > 1) add_meeting(ranks, {first, last}, match);
  }
}

// Matches the first of `group` with the others, and returns those that have nothing in common with it.
std::vector<Index> match_group(std::span<const Collectives> ranks, const std::vector<Index>& group,
                               CollectiveMatch& match) {
  const Index leader = group[0];
  match.ranks[leader].leader = leader;
  const EndIndex leader_ends(ranks[leader]);
  std::vector<std::vector<CollectivePair>> pairs(group.size());
  parallel_for(group.size() - 1, [&](size_t other) {
    pairs[other + 1] = pair_collectives(leader_ends, EndIndex(ranks[group[other + 1]]));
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
    match.ranks[rank].leader = leader;
    match.ranks[rank].clock_offset = pairs[member][pairs[member].size() / 2].offset;
    for (const CollectivePair& pair : pairs[member])
      arrivals.push_back({pair.ours, rank, pair.theirs, ranks[rank][pair.theirs].start - pair.offset});
  }
  add_meetings(ranks, arrivals, match);
  return strangers;
}

}  // namespace

CollectiveMatch match_collectives(std::span<const Collectives> ranks) {
  CollectiveMatch match{.ranks = std::vector<Lateness>(ranks.size())};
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
  Time most = 0;
  for (Index rank = 0; rank < ranks.size(); ++rank) {
    if (match.ranks[rank].late <= most) continue;
    most = match.ranks[rank].late;
    match.latest = rank;
  }
  return match;
}

std::vector<Rank> ranks_of(const Trace& trace) {
  std::vector<Rank> ranks;
  for (Index index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    std::vector<bool> used(process.streams.size());
    for (const Operation& operation : process.operations) used[operation.stream] = true;
    std::map<int64_t, Index> gpus;
    for (Index stream = 0; stream < used.size(); ++stream) {
      if (used[stream]) gpus[process.streams[stream].device] = process.streams[stream].gpu;
    }
    for (const auto& [device, gpu] : gpus) ranks.push_back({index, gpu, device});
  }
  return ranks;
}

std::vector<Collectives> collectives_of(const Trace& trace, std::span<const Rank> ranks) {
  std::vector<Collectives> lists(ranks.size());
  for (size_t index = 0; index < ranks.size(); ++index) {
    const Process& process = trace.processes[ranks[index].process];
    for (const Operation& operation : process.operations) {
      if (operation.selected && trace.name_of(operation).communicates &&
          process.streams[operation.stream].device == ranks[index].device)
        lists[index].push_back({operation.name, operation.start, operation.end});
    }
  }
  return lists;
}

std::string rank_label(const Trace& trace, std::span<const Rank> ranks, Index rank) {
  const Index process = ranks[rank].process;
  const bool several = (rank > 0 && ranks[rank - 1].process == process) ||
                       (rank + 1 < ranks.size() && ranks[rank + 1].process == process);
  const std::string label = trace.processes[process].label();
  return several ? fmt::format("{} GPU {}", label, ranks[rank].device) : label;
}

}  // namespace gpuinject::analyze
