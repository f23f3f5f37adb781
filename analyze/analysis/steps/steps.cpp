#include "analyze/analysis/steps/steps.h"

#include "analyze/analysis/steps/marked_steps.h"
#include "analyze/analysis/steps/period.h"
#include "analyze/base/statistics.h"

namespace gpuinject::analyze {
namespace {

// With `mark_host_work`, a launch that follows host work is another symbol than the same launch without.
BigVector<Token> tokens_of(const Trace& trace, const Process& process, const ProcessTimeline& timeline,
                           Interval part, bool mark_host_work) {
  BigVector<Token> tokens;
  int64_t weight = 0;
  const auto wait_symbol = static_cast<uint32_t>(trace.operation_names.size());
  for (Index index = process.first_call_from(part.start);
       index < process.calls.size() && process.calls[index].start < part.end; ++index) {
    const Call& call = process.calls[index];
    const Wait* wait = timeline.waits.find(index);
    const bool waits = wait != nullptr && wait->deliberate() && process.threads[wait->thread].submits_work;
    if ((call.first_operation == kNone && !waits) || !process.selection.contains(call.start)) continue;
    if (call.first_operation != kNone) {
      const bool marked =
          mark_host_work && (tokens.empty() || call.start - tokens.back().end >= kMillisecond);
      tokens.push_back({call.end,
                        process.operations[call.first_operation].name + (marked ? wait_symbol + 1 : 0), waits,
                        weight});
      weight += std::ssize(process.operations_of(call));
    } else if (!tokens.empty() && tokens.back().symbol == wait_symbol) {
      // Whether a wait takes polls, a blocking call or both depends on timing.
      tokens.back().end = call.end;
    } else {
      tokens.push_back({call.end, wait_symbol, true, weight++});
    }
  }
  return tokens;
}

// A step begins when the last call of the one before it has returned, so that it holds the host work that
// prepares its first launch.
BigVector<Interval> periodic_steps(const Trace& trace, const Process& process,
                                   const ProcessTimeline& timeline, Interval part) {
  BigVector<Token> tokens = tokens_of(trace, process, timeline, part, false);
  BigVector<Index> cuts = find_period(tokens);
  // One kernel over and over has a period of one, unless host work divides it into groups.
  if (!cuts.empty() && cuts.back() - cuts.front() < 2 * (cuts.size() - 1)) {
    tokens = tokens_of(trace, process, timeline, part, true);
    if (BigVector<Index> grouped = find_period(tokens); !grouped.empty()) cuts = std::move(grouped);
  }
  BigVector<Interval> steps;
  for (size_t index = 0; index + 1 < cuts.size(); ++index) {
    const Time start = index > 0 ? steps.back().end : cuts[0] > 0 ? tokens[cuts[0] - 1].end : part.start;
    steps.push_back({start, std::max(start, tokens[cuts[index + 1] - 1].end)});
  }
  return steps;
}

Time median_duration(std::span<const Step> steps) {
  BigVector<Time> durations;
  for (const Step& step : steps) durations.push_back(step.time.length());
  return median(std::move(durations));
}

// Warm-up is the slow steps at the start. A quick one among them, as when a compiler runs in the first and in
// the third, does not end it.
size_t count_warm_up(const BigVector<Step>& steps) {
  constexpr size_t kQuickStepsThatEndIt = 2;
  // A long run of slow steps, such as a first epoch with a cold cache, is no warm-up but how the program
  // runs.
  constexpr size_t kEarlySteps = 21;
  const Time typical = std::max(median_duration({steps.begin() + steps.size() / 2, steps.end()}),
                                median_duration({steps.begin(), std::min(steps.size(), kEarlySteps)}));
  size_t warm_up = 0;
  for (size_t index = 0;
       index < std::max<size_t>(steps.size() / 3, 1) && index < warm_up + kQuickStepsThatEndIt; ++index) {
    if (steps[index].time.length() > typical + typical / 2) warm_up = index + 1;
  }
  return warm_up;
}

Steps measure_steps(const Process& process, const BigVector<Interval>& host) {
  Steps steps;
  if (host.empty()) return steps;
  Index next = process.first_operation_issued_from(host[0].start);
  Time done = next > 0 ? process.operations[next - 1].end : -kForever;
  for (const Interval interval : host) {
    const Time start = std::max(done, interval.start);
    done = std::max(start, interval.end);
    for (; next < process.operations.size() && process.operations[next].issued < interval.end; ++next) {
      if (process.operations[next].issued >= interval.start)
        done = std::max(done, process.operations[next].end);
    }
    steps.all.push_back({interval, {start, done}});
  }
  steps.warm_up = count_warm_up(steps.all);
  steps.median = median_duration(steps.steady());
  return steps;
}

Time regular_time(const Steps& loop) { return loop.median * std::ssize(loop.steady()); }

Time kernel_time(const Process& process, Interval issued) {
  Time time = 0;
  const Index last = process.first_operation_issued_from(issued.end);
  for (Index index = process.first_operation_issued_from(issued.start); index < last; ++index) {
    time += process.operations[index].is_kernel() ? process.operations[index].duration() : 0;
  }
  return time;
}

// A program can have phases, such as training and then evaluation. This adds the loops on either side of one.
void add_neighbouring_loops(const Trace& trace, const Process& process, const ProcessTimeline& timeline,
                            std::vector<Steps>& loops) {
  constexpr size_t kFewestSteps = 8;
  const Interval whole = process.window.hull();
  for (const Interval part : {Interval{whole.start, loops[0].all.front().host.start},
                              Interval{loops[0].all.back().host.end, whole.end}}) {
    Steps loop = measure_steps(process, periodic_steps(trace, process, timeline, part));
    // A loop of copies alone is the loading of a model or of data.
    if (loop.all.size() >= kFewestSteps && regular_time(loop) >= whole.length() / 10 &&
        kernel_time(process, loop.extent()) > 0) {
      loops.push_back(std::move(loop));
    }
  }
}

// With no loop, start-up is only the call that starts CUDA, and shut-down only the calls that clean up at the
// end.
Interval work_without_loop(const Process& process, Interval gpu_work) {
  Interval work = gpu_work;
  Time longest = 0;
  for (const Call& call : std::span(process.calls.begin(), process.first_call_from(gpu_work.start))) {
    if (call.duration() > longest) work.start = std::min(call.end, gpu_work.start);
    longest = std::max(longest, call.duration());
  }
  for (Index index = std::max<Index>(process.first_call_from(gpu_work.end), 1); index < process.calls.size();
       ++index) {
    if (process.calls[index].start - process.calls[index - 1].end >= kShortHostGap)
      work.end = process.calls[index].start;
  }
  return work;
}

// Far slower than a step can be by chance, as with a compile.
bool has_costly_warm_up(const Steps& steps) {
  constexpr Time kManyTimes = 10;
  return std::any_of(steps.all.begin(), steps.all.begin() + steps.warm_up,
                     [&](const Step& step) { return step.time.length() > kManyTimes * steps.median; });
}

IntervalSet find_main_part(const Trace& trace, const Process& process, const Steps& steps) {
  IntervalSet recorded = process.window - process.holes;
  if (process.operations.empty()) return recorded;
  const Interval whole = recorded.hull();
  Interval work = steps.work;
  // Start-up that lasts no longer than about one step is not worth cutting off, nor is any part of a stretch
  // that the user chose.
  const Time negligible = std::max(whole.length() / 50, steps.median + steps.median / 2);
  const bool chosen = trace.filter.limits_time();
  if (!has_costly_warm_up(steps) && (chosen || work.start - whole.start <= negligible))
    work.start = whole.start;
  if (chosen || whole.end - work.end <= negligible) work.end = whole.end;
  IntervalSet main_part = recorded & IntervalSet(work);
  return main_part.empty() ? recorded : main_part;
}

Steps find_loop(const Trace& trace, const Process& process, const ProcessTimeline& timeline) {
  if (process.operations.empty()) return {.work = process.span};
  Interval work{process.operations.front().issued,
                process.operations[timeline.completions.last_by(kForever, kNone)].end};
  std::string range_name;
  BigVector<Interval> host = marked_steps(trace, process, range_name);
  if (host.empty()) host = periodic_steps(trace, process, timeline, process.window.hull());
  if (host.empty()) return {.work = work_without_loop(process, work)};

  std::vector<Steps> loops = {measure_steps(process, host)};
  add_neighbouring_loops(trace, process, timeline, loops);
  Time first_steady = kForever;
  for (const Steps& loop : loops) {
    first_steady = std::min(first_steady, loop.extent().start);
    work.end = std::max(work.end, loop.extent().end);
  }
  // What comes before the loops is their start-up, unless it is where most of the computing is.
  const Interval chosen = process.selection.hull();
  if (kernel_time(process, {chosen.start, first_steady}) <= kernel_time(process, {first_steady, chosen.end}))
    work.start = first_steady;

  const auto shorter = [](const Steps& left, const Steps& right) {
    return regular_time(left) < regular_time(right);
  };
  Steps steps =
      std::move(range_name.empty() ? *std::max_element(loops.begin(), loops.end(), shorter) : loops[0]);
  steps.range_name = range_name;
  steps.work = work;
  steps.is_main_loop = 4 * process.window.overlap(steps.extent()) >= 3 * process.window.overlap(work);
  return steps;
}

}  // namespace

Steps find_steps(const Trace& trace, const Process& process, const ProcessTimeline& timeline) {
  Steps steps = find_loop(trace, process, timeline);
  steps.main_part = find_main_part(trace, process, steps);
  return steps;
}

}  // namespace gpuinject::analyze
