#include "analyze/analysis/steps/steps.h"

#include "analyze/analysis/host/episodes.h"
#include "analyze/analysis/steps/marked_steps.h"
#include "analyze/analysis/steps/periodic_steps.h"
#include "analyze/analysis/steps/requests.h"
#include "analyze/analysis/thresholds.h"
#include "analyze/base/statistics.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

Time median_duration(std::span<const Step> steps) {
  BigVector<Time> durations;
  for (const Step& step : steps) durations.push_back(step.time.length());
  return median(std::move(durations));
}

class StepFinder {
 public:
  StepFinder(const Places& places, const Process& process, const Waits& waits)
      : places_(places),
        trace_(places.trace()),
        process_(process),
        waits_(waits),
        set_up_(time_loading_code(trace_, process) |
                episodes_of(process, places.facts(), kCompiles | kTunes) |
                find_cudnn_searches(process, places.facts())) {}

  Steps find() const {
    const Interval whole = process_.window.hull();
    const MarkedSteps marked = marked_steps(trace_, process_, set_up_);
    const Requests found = find_requests(places_, process_, set_up_);
    if (marked.are_requests || (!found.all.empty() && (found.has_clients || !marked.are_called_steps))) {
      Steps steps = serve(marked, found.all);
      if (!steps.all.empty()) return steps;
    }
    std::vector<Steps> loops = {marked.ranges.empty() ? periodic_loop(whole) : measure(marked.ranges, true)};
    if (loops[0].all.empty()) return {.main_part = IntervalSet(work_without_loop())};
    // A program can have phases, such as training and then evaluation.
    for (const Interval part : {Interval{whole.start, loops[0].all.front().host.start},
                                Interval{loops[0].all.back().host.end, whole.end}}) {
      Steps loop = periodic_loop(part);
      if (loop.all.size() >= kFewestStepsOfPhase &&
          regular_time(loop) >= std::max(whole.length() / 10, regular_time(loops[0]) / 4))
        loops.push_back(std::move(loop));
    }
    const Interval work = work_of(loops);
    Steps steps =
        std::move(marked.ranges.empty() ? *std::ranges::max_element(loops, {}, regular_time) : loops[0]);
    steps.range_name = marked.name;
    steps.main_part = IntervalSet(work) - cut_steps(steps);
    return steps;
  }

 private:
  static Time regular_time(const Steps& loop) { return loop.median * std::ssize(loop.steady()); }

  // A server has work while a marked request is open, and while a thread is between two waits for work.
  Steps serve(const MarkedSteps& marked, const BigVector<Step>& found) const {
    const bool is_marked =
        marked.are_requests || (marked.ranges.size() >= kFewestRequests && !marked.are_of_library);
    const BigVector<Step>& requests = is_marked ? marked.ranges : found;
    Steps steps = measure(requests, true);
    if (steps.all.empty()) return steps;
    steps.requests = requests;
    if (is_marked) steps.range_name = marked.name;
    BigVector<Interval> at_work;
    for (const Step& step : steps.steady()) at_work.push_back({step.host.start, step.time.end});
    for (const Step& request : found) {
      if (!marked.are_requests && request.time.start >= steps.extent().start) at_work.push_back(request.time);
    }
    steps.main_part = IntervalSet::union_of(std::move(at_work));
    return steps;
  }

  // Other tools' windows, and a program's single one, begin and end where the program says.
  bool is_cut(Interval step) const {
    if (process_.info.source != "gpuinject") return false;
    return process_.captures.size() > 1 ? !is_inside_window(process_, step) : !process_.is_captured(step);
  }

  // The ends of each window, which hold pieces of steps.
  IntervalSet cut_steps(const Steps& steps) const {
    IntervalSet ends;
    if (process_.captures.size() < 2 || process_.info.source != "gpuinject") return ends;
    for (const Interval window : process_.captures) {
      const auto from = [&](Time time) {
        return std::ranges::lower_bound(steps.all, time, {},
                                        [](const Step& step) { return step.host.start; });
      };
      const std::span<const Step> inside(from(window.start), from(window.end));
      if (inside.size() < kFewestRepetitions) continue;
      ends.extend({window.start, inside.front().host.start});
      ends.extend({inside.back().time.end, window.end});
    }
    return ends;
  }

  Steps periodic_loop(Interval part) const {
    BigVector<Step> periods;
    for (const Interval period : periodic_steps(trace_, process_, waits_, set_up_, part))
      periods.push_back({period});
    Steps loop = measure(periods, false);
    // A loop of copies alone is the loading of a model or of data, if the program computes anywhere.
    const bool loads =
        !loop.all.empty() && computing(loop.extent(), {}) == 0 && computing({-kForever, kForever}, {}) > 0;
    return loads ? Steps() : std::move(loop);
  }

  Time computing(Interval issued, const IntervalSet& except) const {
    OverlapCursor excepted(except);
    Time time = 0;
    for (const Operation& operation : process_.operations_issued_in(issued)) {
      if (!is_transfer(operation.kind) && excepted.overlap({operation.issued, operation.issued + 1}) == 0)
        time += operation.duration();
    }
    return time;
  }

  // What comes before the loops is start-up, and what comes after them is shut-down, unless it
  // computes far more than they do.
  Interval work_of(const std::vector<Steps>& loops) const {
    Interval work{kForever, -kForever};
    Time first_step = kForever;
    for (const Steps& loop : loops) {
      work = {std::min(work.start, loop.extent().start), std::max(work.end, loop.extent().end)};
      first_step = std::min(first_step, loop.all.front().host.start);
    }
    const Time in_loops = computing({first_step, work.end}, {});
    const Interval all = work_without_loop();
    if (computing({-kForever, first_step}, set_up_) > kFarMoreComputing * in_loops) work.start = all.start;
    if (computing({work.end, kForever}, set_up_) > kFarMoreComputing * in_loops) work.end = all.end;
    return work;
  }

  // With no loop, start-up ends with the longest call before the first GPU work, which starts CUDA, and
  // shut-down begins with the last run of calls after it.
  Interval work_without_loop() const {
    Interval gpu_work{process_.operations.front().issued, -kForever};
    for (const Operation& operation : process_.operations)
      gpu_work.end = std::max(gpu_work.end, operation.end);
    Interval work = gpu_work;
    Time longest = 0;
    for (const Call& call : process_.calls_in({-kForever, gpu_work.start})) {
      if (call.duration() > longest) work.start = std::min(call.end, gpu_work.start);
      longest = std::max(longest, call.duration());
    }
    for (Index index = std::max<Index>(process_.first_call_from(gpu_work.end), 1);
         index < process_.calls.size(); ++index) {
      if (process_.calls[index].start - process_.calls[index - 1].end >= kShortHostGap)
        work.end = process_.calls[index].start;
    }
    return work;
  }

  // Whether a step loads or builds, runs a kernel that no step before it ran, or owes its excess to
  // allocations.
  bool sets_up(const Step& step, Time excess, std::vector<bool>& seen) const {
    bool found = false;
    Time allocating = 0;
    for (const Call& call : process_.calls_in(step.host)) {
      const CallKind kind = process_.kind_of(call);
      allocating += kind == CallKind::kAllocate ? call.duration() : 0;
      found |= kind == CallKind::kGraphBuild || kind == CallKind::kModuleLoad || 4 * allocating > excess;
    }
    const bool has_earlier = std::ranges::find(seen, true) != seen.end();
    for (const Operation& operation : process_.operations_issued_in(step.host)) {
      found |= has_earlier && !seen[operation.name];
      seen[operation.name] = true;
    }
    return found;
  }

  // Warm-up is the slow steps at the start that set something up, or whose excess is too small to matter.
  size_t count_warm_up(const BigVector<Step>& steps, bool marked) const {
    if (trace_.filter.limits_time()) return 0;
    const Time typical = std::max(median_duration({steps.begin() + steps.size() / 2, steps.end()}),
                                  median_duration({steps.begin(), std::min(steps.size(), kEarlySteps)}));
    // A profiler's window may begin with any of the marked steps.
    const bool has_first_step = !marked || (process_.info.source == "gpuinject" && process_.captures.empty());
    const auto is_slow = [&](size_t index) {
      return share_of(steps[index].time.length(), typical) > kSlowStep;
    };
    const Time whole = typical * std::ssize(steps);
    std::vector<bool> seen(trace_.operation_names.size());
    size_t warm_up = 0;
    for (size_t index = 0;
         index < std::max<size_t>(steps.size() / 3, 1) && index < warm_up + kQuickStepsThatEndWarmUp;
         ++index) {
      const Time excess = steps[index].time.length() - typical;
      const bool is_slight = share_of(excess, whole) < kHarmlessWarmUp;
      const bool has_reason =
          sets_up(steps[index], excess, seen) || (has_first_step && (index == 0 || is_slight));
      if (has_reason && is_slow(index)) warm_up = index + 1;
    }
    // Code that is first needed after some steps, as by a logger, is loaded once too.
    const auto loads = [&](const Call& call) {
      return process_.kind_of(call) == CallKind::kModuleLoad && trace_.name_of(process_, call).loads_code();
    };
    const std::span<const Call> calls = process_.calls_in({steps.front().host.start, steps.back().host.end});
    const auto last_load = std::find_if(calls.rbegin(), calls.rend(), loads);
    for (size_t index = warm_up; last_load != calls.rend() &&
                                 share_of(static_cast<int64_t>(index), std::ssize(steps)) < kFirstUsesShare;
         ++index) {
      if (steps[index].host.contains(last_load->start) && is_slow(index)) warm_up = index + 1;
    }
    return warm_up;
  }

  Steps measure(const BigVector<Step>& found, bool marked) const {
    Steps steps;
    if (found.empty()) return steps;
    const Index first = process_.first_operation_issued_from(found[0].host.start);
    Time done = first > 0 ? process_.operations[first - 1].end : -kForever;
    for (const Step& step : found) {
      Interval interval = step.host;
      if (marked && 10 * process_.holes.overlap(interval) > 9 * interval.length()) continue;
      // Where steps of several threads overlap, the time is the earlier one's.
      if (!steps.all.empty()) interval.start = std::max(interval.start, steps.all.back().host.end);
      interval.end = std::max(interval.start, interval.end);
      const Time start = std::max(done, interval.start);
      done = std::max(start, interval.end);
      for (const Operation& operation : process_.operations_issued_in(interval))
        done = std::max(done, operation.end);
      if (!is_cut(step.host)) steps.all.push_back({interval, {start, done}, kNone, step.name});
    }
    if (steps.all.empty()) return steps;
    steps.warm_up = count_warm_up(steps.all, marked);
    steps.median = median_duration(steps.steady());
    return steps;
  }

  const Places& places_;
  const Trace& trace_;
  const Process& process_;
  const Waits& waits_;
  const IntervalSet set_up_;
};

// torch.profiler can stop the program for many milliseconds to get a buffer. Where that would distort the
// verdict, it is set aside.
IntervalSet profiler_pauses(const Process& process, const ProcessTimeline& timeline,
                            const IntervalSet& main_part) {
  IntervalSet pauses;
  if (process.info.source != "torch") return pauses;
  for (const Interval pause : timeline.tracer& main_part) {
    if (pause.length() >= kMillisecond) pauses.extend(pause);
  }
  const bool distorts =
      share_of(pauses.length(), main_part.length()) >= kSmallestShare && pauses.length() < main_part.length();
  return distorts ? pauses : IntervalSet();
}

}  // namespace

bool is_inside_window(const Process& process, Interval time) {
  return process.is_captured({time.start - 1, time.end + 1});
}

Steps find_steps(const Places& places, const Process& process, const ProcessTimeline& timeline) {
  const Filter& filter = places.trace().filter;
  Steps steps = process.operations.empty() ? Steps() : StepFinder(places, process, timeline.waits).find();
  const IntervalSet recorded = process.window - process.holes - process.lost_calls;
  steps.main_part = steps.main_part & recorded;
  const bool is_chosen = steps.are_requests() ? !filter.range.empty() : filter.limits_time();
  if (is_chosen || steps.main_part.empty()) steps.main_part = recorded;
  const IntervalSet pauses = profiler_pauses(process, timeline, steps.main_part);
  steps.profiler_pauses = pauses.length();
  steps.main_part = steps.main_part - pauses;
  const Time in_steps = steps.all.empty() ? 0 : steps.main_part.overlap(steps.extent());
  steps.is_main_loop = share_of(in_steps, steps.main_part.length()) >= kMainLoopShare;
  return steps;
}

}  // namespace gpuinject::analyze
