#include "analyze/analysis/timeline/host_time.h"

namespace gpuinject::analyze {

IntervalSet within(const IntervalSet& set, Interval time) {
  IntervalSet inside;
  for (const Interval* part = set.first_ending_after(time.start); part != set.end() && part->start < time.end;
       ++part)
    inside.extend({std::max(part->start, time.start), std::min(part->end, time.end)});
  return inside;
}

IntervalSet outside_cuda(const ProcessTimeline& timeline, const IntervalSet& window) {
  return window - timeline.submitting.launching - timeline.submitting.waiting -
         timeline.submitting.other_calls - timeline.tracer;
}

HostContext host_context(const Process& process, Interval stretch) {
  constexpr Index kLongestSearch = 64;
  const auto at_work = [&](Index call) {
    return process.threads[process.thread_of(process.calls[call])].submits_work &&
           process.kind_of(process.calls[call]) != CallKind::kGetter;
  };
  HostContext context;
  const Index next = process.first_call_from(stretch.end);
  for (Index call = next;
       context.call_after == kNone && call < process.calls.size() && call < next + kLongestSearch; ++call) {
    if (at_work(call)) context.call_after = call;
  }
  for (Index call = next; context.call_before == kNone && call-- > 0 && call + kLongestSearch > next;) {
    if (at_work(call)) context.call_before = call;
  }
  // Between two threads, the time is the older one's: a backward thread or a worker only sleeps until it is
  // called.
  Index thread = kNone;
  for (const Index call : {context.call_before, context.call_after}) {
    if (call != kNone) thread = std::min(thread, process.thread_of(process.calls[call]));
  }
  context.thread = thread == kNone ? 0 : thread;
  return context;
}

}  // namespace gpuinject::analyze
