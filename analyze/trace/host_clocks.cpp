#include "analyze/trace/host_clocks.h"

#include <map>
#include <set>

#include "analyze/trace/collectives.h"

namespace gpuinject::analyze {
namespace {

// A few collectives can be made to end together by chance.
constexpr int64_t kFewestCollectives = 8;
// The ends of one collective differ by up to this much on one clock.
constexpr Time kSmallestOffset = 200 * kMicrosecond;

using HostOffsets = std::map<std::string, Time>;

// How far the clock of `host` is ahead of that of `other`.
struct Tie {
  std::string host;
  std::string other;
  Time ahead = 0;
};

std::vector<Tie> find_ties(const Trace& trace) {
  const std::vector<Rank> ranks = ranks_of(trace);
  const CollectiveMatch match = match_collectives(collectives_of(trace, ranks));
  std::vector<Tie> ties;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    const Lateness& lateness = match.ranks[rank];
    if (lateness.matched < kFewestCollectives) continue;
    const schema::Process& own = trace.processes[ranks[rank].process].info;
    const schema::Process& leader = trace.processes[ranks[lateness.leader].process].info;
    if (own.host != leader.host && own.run_id == leader.run_id)
      ties.push_back({own.host, leader.host, lateness.clock_offset});
  }
  return ties;
}

// The hosts that ties connect with `first`, each with how far its clock is ahead of that one's.
HostOffsets connected_with(const std::string& first, const std::vector<Tie>& ties) {
  HostOffsets ahead = {{first, 0}};
  for (size_t known = 0; known < ahead.size();) {
    known = ahead.size();
    for (const Tie& tie : ties) {
      if (ahead.contains(tie.other)) ahead.try_emplace(tie.host, ahead[tie.other] + tie.ahead);
      if (ahead.contains(tie.host)) ahead.try_emplace(tie.other, ahead[tie.host] - tie.ahead);
    }
  }
  return ahead;
}

HostOffsets find_shifts(const std::vector<Tie>& ties) {
  HostOffsets shifts;
  for (const Tie& tie : ties) {
    if (shifts.contains(tie.host)) continue;
    const HostOffsets group = connected_with(tie.host, ties);
    Time furthest = 0;
    for (const auto& [host, ahead] : group) furthest = std::max(furthest, ahead);
    for (const auto& [host, ahead] : group) shifts[host] = furthest - ahead;
  }
  return shifts;
}

void shift_records(Process& process, Time shift) {
  const auto move = [shift](auto&... times) {
    ((times = times == kUnknown ? kUnknown : std::min(times + shift, kForever)), ...);
  };
  for (Call& call : process.calls) move(call.start, call.end);
  for (PackedRun& run : process.packed_runs) move(run.start);
  for (BigVector<Operation>* operations : {&process.operations, &process.untimed}) {
    for (Operation& operation : *operations) move(operation.start, operation.end, operation.issued);
  }
  for (Allocation& allocation : process.allocations) move(allocation.time);
  for (Overhead& overhead : process.overheads) move(overhead.start, overhead.end);
  for (UnifiedMemoryEvent& event : process.unified_memory) move(event.start, event.end);
  for (HostSample& sample : process.host_samples) move(sample.time);
  for (Thread& thread : process.threads) {
    for (Range& range : thread.ranges) move(range.start, range.end);
  }
  IntervalSet holes;
  for (Interval hole : process.holes) {
    move(hole.start, hole.end);
    holes.extend(hole);
  }
  process.holes = std::move(holes);
  move(process.span.start, process.span.end);
  process.clock_shift = shift;
}

}  // namespace

Time align_host_clocks(Trace& trace) {
  std::set<std::string_view> hosts;
  for (const Process& process : trace.processes) hosts.insert(process.info.host);
  if (hosts.size() < 2) return 0;
  HostOffsets shifts = find_shifts(find_ties(trace));
  Time longest = 0;
  for (Process& process : trace.processes) {
    const Time shift = std::min(shifts[process.info.host], kForever);
    if (shift < kSmallestOffset) continue;
    shift_records(process, shift);
    longest = std::max(longest, shift);
  }
  return longest;
}

}  // namespace gpuinject::analyze
