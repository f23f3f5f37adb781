#include "analyze/render/html/spans.h"

#include "analyze/analysis/timeline/gaps.h"
#include "analyze/render/lanes.h"

namespace gpuinject::analyze::html {
namespace {

constexpr size_t kMostRangeLevels = 32;
constexpr size_t kMostLevels = 4;

void visit_ranges(const Process& process, Index index, const SpanVisitor& visit) {
  for (Index thread = 0; thread < process.threads.size(); ++thread) {
    Lanes lanes;
    for (const Range& range : process.threads[thread].ranges) {
      if (process.window.overlap(range.interval()) == 0 && !process.window.contains(range.start)) continue;
      const auto level = static_cast<Index>(lanes.place(range.interval(), kMostRangeLevels));
      visit({index, LaneKind::kRanges, thread, level}, {range.interval(), Tone::kRange, range.name});
    }
  }
}

// A sample stands for the time before it.
void visit_host_samples(const Process& process, Index index, const HostSpans& spans,
                        const SpanVisitor& visit) {
  std::vector<Time> ends(process.threads.size(), -kForever);
  for (const HostSample& sample : process.host_samples) {
    const Time start = std::max(sample.time - std::clamp<Time>(sample.weight, 0, kForever),
                                std::exchange(ends[sample.thread], sample.time));
    if (process.window.contains(sample.time))
      visit({index, LaneKind::kSamples, sample.thread}, {{start, sample.time}, Tone::kSample, sample.stack});
  }
  for (const HostSpan& span : spans.all) {
    if (span.why != Why::kRunning)
      visit({index, LaneKind::kStates, span.waiter}, {span.time, Tone::kState, static_cast<Index>(span.why)});
  }
}

void visit_calls(const Trace& trace, Index index, const Waits& waits, const SpanVisitor& visit) {
  const Process& process = trace.processes[index];
  std::vector<Lanes> lanes(process.threads.size());
  for (Index number = 0; number < process.calls.size(); ++number) {
    const Call& call = process.calls[number];
    if (!call.selected) continue;
    const Site& site = process.site_of(call);
    const Tone tone = waits.find(number) != nullptr                ? Tone::kWait
                      : trace.call_names[site.name].submits_work() ? Tone::kLaunch
                                                                   : Tone::kCall;
    const auto level = static_cast<Index>(lanes[site.thread].place(call.interval(), kMostLevels));
    visit({index, LaneKind::kCalls, site.thread, level},
          {call.interval(), tone, site.name, nullptr, call.polls});
  }
}

void visit_operations(const Trace& trace, Index index, const SpanVisitor& visit) {
  const Process& process = trace.processes[index];
  std::vector<Lanes> lanes(process.streams.size());
  for (const Operation& operation : process.operations) {
    if (!operation.selected) continue;
    const Tone tone = is_transfer(operation.kind)             ? Tone::kCopy
                      : trace.name_of(operation).communicates ? Tone::kCollective
                                                              : Tone::kKernel;
    const auto level = static_cast<Index>(lanes[operation.stream].place(operation.interval(), kMostLevels));
    visit({index, LaneKind::kStream, operation.stream, level},
          {operation.interval(), tone, operation.name, &operation});
  }
}

}  // namespace

void for_each_span(const Run& run, const SpanVisitor& visit) {
  const Trace& trace = run.trace;
  const Timeline& timeline = run.timeline();
  for (Index index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    for (const Interval hole : process.holes& process.window)
      visit({index, LaneKind::kHoles}, {hole, Tone::kHole});
    const Steps& steps = run.steps()[index];
    for (size_t step = 0; step < steps.all.size(); ++step) {
      visit({index, LaneKind::kSteps}, {steps.all[step].time, Tone::kStep, step < steps.warm_up ? 1U : 0U,
                                        nullptr, static_cast<int64_t>(step) + 1});
    }
    visit_ranges(process, index, visit);
    visit_host_samples(process, index, run.host_spans()[index], visit);
    visit_calls(trace, index, timeline.processes[index].waits, visit);
    for (const Stall& stall : timeline.processes[index].stalls) {
      if (!is_selected(trace, process, stall)) continue;
      visit({index, LaneKind::kStalls, stall.thread},
            {{stall.start, stall.end}, Tone::kStall, 0, nullptr, stall.idle_after});
    }
    visit_operations(trace, index, visit);
  }
  for_each_gap(trace, timeline, [&](const Gap& gap) {
    if (gap.time.length() >= kShortestGapShown)
      visit({gap.process, LaneKind::kGaps, gap.gpu}, {gap.time, Tone::kGap});
  });
}

}  // namespace gpuinject::analyze::html
