#include "analyze/analysis/host/host_spans.h"

#include <map>
#include <memory>

#include "analyze/analysis/host/episodes.h"
#include "analyze/analysis/host/sights.h"
#include "analyze/analysis/thresholds.h"
#include "analyze/analysis/timeline/host_time.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

using schema::HostState;

class SpanFinder {
 public:
  SpanFinder(const Places& places, const Process& process, bool serves)
      : places_(places), facts_(places.facts()), process_(process), serves_(serves) {
    spans_.compiling = episodes_of(process, facts_, kCompiles);
    spans_.cudnn_searches = find_cudnn_searches(process, facts_);
    spans_.tuning = episodes_of(process, facts_, kTunes) | spans_.cudnn_searches;
    for (const Activities activity : {kInCollective, kAwaitsBatch, kLoadsBatch})
      by_range_.emplace_back(activity, time_in_ranges(process, facts_, activity));
    // Without a library that communicates on the GPU, DDP's backward pass ends by waiting for the other
    // ranks.
    backward_waits_ = facts_.has_frame_with(kSharesGradients) &&
                      std::ranges::none_of(places.trace().operation_names, &OperationName::communicates);
  }

  bool has_evidence() const {
    return !process_.host_samples.empty() || !process_.thread_states.empty() || !spans_.tuning.empty() ||
           facts_.has_range_with(kCompiles | kInCollective | kLoadsBatch);
  }

  void add(Interval stretch, Index of_thread = kNone) {
    std::map<Index, Sights> threads = sights_in(process_, stretch);
    const Index thread = of_thread == kNone ? responsible_thread(threads, stretch) : of_thread;
    Sights& sights = threads[thread];
    // For the GPU, what counts is who is busy meanwhile. For this thread, it is that it has to wait.
    for (auto& [time, sight] : sights) {
      if (of_thread != kNone && sight.state == HostState::kLock) sight.holder = kNone;
    }
    if (sights.empty()) return add_by_ranges(stretch, thread);
    // Each moment goes to the nearest sample.
    Time start = stretch.start;
    for (auto sight = sights.begin(); sight != sights.end(); ++sight) {
      const auto next = std::next(sight);
      const Time end = next == sights.end() ? stretch.end : (sight->first + next->first) / 2;
      append(judge(sight->second, {std::exchange(start, end), end}, thread, stretch));
    }
  }

  HostSpans take() { return std::move(spans_); }
  BigVector<HostSpan> take_spans() { return std::exchange(spans_.all, {}); }

 private:
  // A thread that waits for a lock or a socket is as a rule waiting for work, perhaps from one that is busy.
  // If all wait, it is the one that launches next that was held up.
  Index responsible_thread(const std::map<Index, Sights>& threads, Interval stretch) const {
    const HostContext context = host_context(process_, stretch);
    const Index next = places_.python_thread(
        process_, context.call_after == kNone ? context.thread
                                              : process_.thread_of(process_.calls[context.call_after]));
    std::pair<double, Index> best{0, next};
    for (const auto& [thread, sights] : threads) {
      if (thread != next && thread != places_.python_thread(process_, context.thread) &&
          !process_.threads[thread].submits_work)
        continue;
      const auto busy = std::ranges::count_if(sights, [&, is_next = thread == next](const auto& entry) {
        const HostState state = state_of(places_, entry.second);
        // A server's main thread often sleeps for good, once it has loaded the model.
        if (serves_ && !is_next && state == HostState::kSleep) return false;
        return state != HostState::kLock && state != HostState::kSocket &&
               (entry.second.stack != kNone || is_next || state == HostState::kGil);
      });
      const double share = share_of(busy, std::ssize(sights));
      if (thread == next && share >= 0.5) return next;
      if (share > std::max(best.first, 0.5)) best = {share, thread};
    }
    return best.second;
  }

  HostSpan judge(const Sight& sight, Interval time, Index thread, Interval stretch) const {
    const Activities activities =
        (facts_.of_stack(sight.stack) & ~kAwaitsWork) | wait_for_work(places_, sight);
    const HostState state = state_of(places_, sight);
    const Time middle = time.start + time.length() / 2;
    const auto span = [&](Why why, Index doer = kNone) {
      return HostSpan{time, doer == kNone ? thread : doer, thread, activities, why};
    };
    if ((activities & kTunes) != 0 || spans_.tuning.contains(middle)) return span(Why::kTuning);
    if ((activities & kCompiles) != 0 || spans_.compiling.contains(middle)) return span(Why::kCompiling);
    if (state == HostState::kGc) return span(Why::kCollecting, sight.holder);
    if (state == HostState::kGil) return span(Why::kGil, sight.holder);
    const bool ends_backward = backward_waits_ &&
                               (innermost_activities(places_, sight.stack) & kInBackward) != 0 &&
                               stretch.length() >= kShortestWaitForRanks;
    if ((activities & kInCollective) != 0 || ends_backward) return span(Why::kCollective);
    if ((activities & kLoadsBatch) != 0) return span(Why::kLoading);
    if (state == HostState::kLock && sight.holder != kNone) return span(Why::kRunning, sight.holder);
    if (state == HostState::kRunning || (state == HostState::kLock && !is_own_lock(places_, sight)))
      return span(Why::kRunning);
    return span(static_cast<Why>(static_cast<int>(Why::kLock) + static_cast<int>(state) -
                                 static_cast<int>(HostState::kLock)));
  }

  void add_by_ranges(Interval stretch, Index thread) {
    std::vector<HostSpan> found;
    IntervalSet rest(stretch);
    const auto take_part = [&](const IntervalSet& time, Activities activities, Why why) {
      for (const Interval* part = time.first_ending_after(stretch.start);
           part != time.end() && part->start < stretch.end; ++part) {
        for (const Interval inside : rest& IntervalSet(*part))
          found.push_back({inside, thread, thread, activities, why});
        rest = rest - IntervalSet(*part);
      }
    };
    take_part(spans_.tuning, kTunes, Why::kTuning);
    take_part(spans_.compiling, kCompiles, Why::kCompiling);
    for (const auto& [activity, time] : by_range_)
      take_part(time, activity, activity == kInCollective ? Why::kCollective : Why::kLoading);
    std::ranges::sort(found, {}, [](const HostSpan& span) { return span.time.start; });
    for (const HostSpan& span : found) append(span);
  }

  void append(const HostSpan& span) {
    HostSpan* last = spans_.all.empty() ? nullptr : &spans_.all.back();
    if (last == nullptr || last->time.end != span.time.start || last->why != span.why ||
        last->thread != span.thread || ((last->activities ^ span.activities) & kAwaitsWork) != 0)
      return spans_.all.push_back(span);
    last->time.end = span.time.end;
    last->activities |= span.activities;
  }

  const Places& places_;
  const ProgramFacts& facts_;
  const Process& process_;
  const bool serves_;
  std::vector<std::pair<Activities, IntervalSet>> by_range_;
  bool backward_waits_ = false;
  HostSpans spans_;
};

}  // namespace

WhyName name_of(Why why) {
  constexpr WhyName kNames[] = {{"tuning", "tuning"},
                                {"compiling", "compiling"},
                                {"gc", "collecting garbage"},
                                {"gil", "waiting for the GIL"},
                                {"collective", "in a host collective"},
                                {"data_loading", "loading data"},
                                {"lock", "waiting for a lock"},
                                {"file", "waiting for a file"},
                                {"socket", "waiting for a socket or pipe"},
                                {"sleep", "sleeping"},
                                {"child", "waiting for a child process"},
                                {"running", "running"}};
  return kNames[static_cast<size_t>(why)];
}

Time time_lost(const CoreWait& wait, const Process& process, const ProcessTimeline& timeline) {
  if (!process.threads[wait.thread].submits_work) return 0;
  const double at_work = 1 - share_of(timeline.submitting.waiting.overlap(wait.time), wait.time.length());
  return static_cast<Time>(static_cast<double>(wait.waited) * at_work);
}

HostSpans find_host_spans(const Places& places, const Process& process, const ProcessTimeline& timeline,
                          const IntervalSet& requests) {
  SpanFinder finder(places, process, !requests.empty());
  if (process.calls.empty() || process.operations.empty() || !finder.has_evidence()) return finder.take();
  for (const Interval stretch : outside_cuda(timeline, process.window - process.holes - process.lost_calls)) {
    if (stretch.length() < kShortHostGap) continue;
    Time start = stretch.start;
    const auto add_until = [&](Time end) {
      if (end - start >= kShortHostGap) finder.add({start, end});
      start = end;
    };
    for (const Interval inside : within(requests, stretch)) {
      add_until(inside.start);
      add_until(inside.end);
    }
    add_until(stretch.end);
  }
  return finder.take();
}

ThreadSpans thread_spans(const Places& places, const Process& process) {
  return [finder = std::make_shared<SpanFinder>(places, process, true)](Interval stretch, Index thread) {
    finder->add(stretch, thread);
    return finder->take_spans();
  };
}

}  // namespace gpuinject::analyze
