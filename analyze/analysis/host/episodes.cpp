#include "analyze/analysis/host/episodes.h"

#include "analyze/analysis/thresholds.h"

namespace gpuinject::analyze {

IntervalSet time_in_ranges(const Process& process, const ProgramFacts& facts, Activities activities) {
  if (!facts.has_range_with(activities)) return {};
  BigVector<Interval> ranges;
  for (const Thread& thread : process.threads) {
    for (const Range& range : thread.ranges) {
      if ((facts.of_range(range.name) & activities) != 0) ranges.push_back(range.interval());
    }
  }
  return IntervalSet::union_of(std::move(ranges));
}

IntervalSet episodes_of(const Process& process, const ProgramFacts& facts, Activities activities) {
  const IntervalSet in_ranges = time_in_ranges(process, facts, activities);
  if (!facts.has_frame_with(activities)) return in_ranges;
  BigVector<Interval> episodes;
  std::vector<Time> open_until(process.threads.size(), -kForever);
  const auto see = [&](Index thread, Interval time, Index stack) {
    const bool is_open = time.start - open_until[thread] < kLongestPauseInEpisode;
    // JAX traces a function between compiling its parts.
    const bool belongs = (facts.of_stack(stack) & (activities | (is_open ? Activities{kInterprets} : 0))) != 0;
    if (belongs) episodes.push_back({is_open ? std::min(open_until[thread], time.start) : time.start, time.end});
    open_until[thread] = belongs ? time.end : -kForever;
  };
  const HostSample* sample = process.host_samples.begin();
  const auto see_samples_until = [&](Time time) {
    for (; sample != process.host_samples.end() && sample->time < time; ++sample)
      see(sample->thread, {sample->time - std::clamp<Time>(sample->weight, 0, kLongestPauseInEpisode), sample->time}, sample->stack);
  };
  for (const Call& call : process.calls) {
    if (call.stack_sample == kNone) continue;
    see_samples_until(call.start);
    see(process.thread_of(call), call.interval(), process.stack_samples[call.stack_sample].stack);
  }
  see_samples_until(kForever);
  return in_ranges | IntervalSet::union_of(std::move(episodes));
}

}  // namespace gpuinject::analyze
