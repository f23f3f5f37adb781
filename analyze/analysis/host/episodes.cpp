#include "analyze/analysis/host/episodes.h"

#include <set>

#include "analyze/analysis/thresholds.h"

namespace gpuinject::analyze {
namespace {

class SearchFinder {
 public:
  SearchFinder(const Process& process, const ProgramFacts& facts)
      : process_(process), facts_(facts), threads_(process.threads.size()) {}

  void add(const Call& call) {
    Search& search = threads_[process_.thread_of(call)];
    if (search.time.start == 0) search.time = {call.start, call.start};
    if (process_.kind_of(call) == CallKind::kEventSync && search.has_untimed) {
      search.has_untimed = false;
      search.time.end = call.end;
      ++search.trials;
    }
    for (const Operation& kernel : process_.operations_of(call)) {
      const KernelFacts& facts = facts_.of(kernel);
      if (facts.role == Role::kConvolution || facts.role == Role::kProduct) {
        search.has_untimed = true;
        search.convolves |= facts.role == Role::kConvolution;
        search.kernels.insert(kernel.config);
      } else if (facts.has(kOneOperator) || facts.role == Role::kNormalisation) {
        close(search);
        search = {{call.end, call.end}};
      }
    }
  }

  IntervalSet finish() {
    for (const Search& search : threads_) close(search);
    return IntervalSet::union_of(std::move(found_));
  }

 private:
  struct Search {
    Interval time;
    size_t trials = 0;
    std::set<Index> kernels;
    bool has_untimed = false;
    bool convolves = false;
  };

  // A benchmark of the user's own times the same kernels again and again.
  void close(const Search& search) {
    if (search.convolves && search.trials >= kFewestTrials && 2 * search.kernels.size() >= search.trials)
      found_.push_back(search.time);
  }

  const Process& process_;
  const ProgramFacts& facts_;
  std::vector<Search> threads_;
  BigVector<Interval> found_;
};

}  // namespace

IntervalSet find_cudnn_searches(const Process& process, const ProgramFacts& facts) {
  if (std::ranges::count(process.sites, CallKind::kEventSync, &Site::kind) == 0 ||
      !facts.has_kernel_with(Role::kConvolution))
    return {};
  SearchFinder finder(process, facts);
  for (const Call& call : process.calls) finder.add(call);
  return finder.finish();
}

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
  IntervalSet in_ranges = time_in_ranges(process, facts, activities);
  if (!facts.has_frame_with(activities)) return in_ranges;
  BigVector<Interval> episodes;
  std::vector<Time> open_until(process.threads.size(), -kForever);
  const auto see = [&](Index thread, Interval time, Index stack) {
    const bool is_open = time.start - open_until[thread] < kLongestPauseInEpisode;
    // JAX traces a function between compiling its parts.
    const bool belongs =
        (facts.of_stack(stack) & (activities | (is_open ? Activities{kInterprets} : 0))) != 0;
    if (belongs)
      episodes.push_back({is_open ? std::min(open_until[thread], time.start) : time.start, time.end});
    open_until[thread] = belongs ? time.end : -kForever;
  };
  const HostSample* sample = process.host_samples.begin();
  const auto see_samples_until = [&](Time time) {
    for (; sample != process.host_samples.end() && sample->time < time; ++sample)
      see(sample->thread,
          {sample->time - std::clamp<Time>(sample->weight, 0, kLongestPauseInEpisode), sample->time},
          sample->stack);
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
