#include "analyze/analysis/timeline/timeline.h"

#include <optional>

#include "analyze/analysis/thresholds.h"
#include "analyze/analysis/timeline/host_functions.h"
#include "analyze/base/parallel.h"
#include "analyze/base/progress.h"

namespace gpuinject::analyze {
namespace {

// A window of torch.profiler can open on a GPU with a backlog, of which it records only the last. If the
// first work was launched before the window, the GPU was busy until then.
void add_backlogs(const Process& process, std::vector<BigVector<Interval>>& work) {
  if (process.info.source != "torch" || process.calls.empty()) return;
  for (const Interval window : process.recorded_windows()) {
    const std::span<const Operation> issued = process.operations_issued_in(window);
    const auto first = std::ranges::min_element(issued, {}, &Operation::start);
    const std::span<const Call> calls = process.calls_in(window);
    if (first != issued.end() && first->call == kNone && !calls.empty() &&
        first->correlation_id != kUnknown && first->correlation_id < calls[0].correlation_id)
      work[process.streams[first->stream].gpu].push_back({window.start, first->start});
  }
}

void find_busy_time(const Trace& trace, Timeline& timeline) {
  std::vector<BigVector<Interval>> work(trace.gpus.size());
  timeline.unrecorded.resize(trace.gpus.size());
  for (const Process& process : trace.processes) {
    for (const Operation& operation : process.operations) {
      if (operation.uses_gpu()) work[process.streams[operation.stream].gpu].push_back(operation.interval());
    }
    add_backlogs(process, work);
    for (const Stream& stream : process.streams) {
      if (!process.holes.empty())
        timeline.unrecorded[stream.gpu] = timeline.unrecorded[stream.gpu] | process.holes;
    }
  }
  for (Index gpu = 0; gpu < work.size(); ++gpu) {
    timeline.busy.push_back(IntervalSet::union_of(std::move(work[gpu])));
    const auto used_in = [&](Interval part) { return timeline.busy[gpu].overlap(part) > 0; };
    if (std::any_of(trace.window.begin(), trace.window.end(), used_in)) timeline.used_gpus.push_back(gpu);
  }
  // A window in which nothing ran is idle time of the GPUs that ran something at all.
  for (Index gpu = 0, used = timeline.used_gpus.size(); used == 0 && gpu < work.size(); ++gpu) {
    if (!timeline.busy[gpu].empty()) timeline.used_gpus.push_back(gpu);
  }
  Time most = 0;
  for (const Index gpu : timeline.used_gpus) most = std::max(most, timeline.busy[gpu].length());
  std::ranges::copy_if(timeline.used_gpus, std::back_inserter(timeline.working_gpus),
                       [&](Index gpu) { return timeline.busy[gpu].length() >= most / kNegligibleWorkRatio; });
}

IntervalSet tracer_time(const Process& process) {
  IntervalSet time;
  for (const Overhead& overhead : process.overheads) {
    // torch.profiler does not say which thread it held up.
    const bool delays_work = process.threads[overhead.thread].submits_work || process.info.source == "torch";
    if (overhead.kind == schema::OverheadKind::kTracer && delays_work)
      time.extend({overhead.start, overhead.end});
  }
  return time;
}

ProcessTimeline sweep_waits(const Trace& trace, const Process& process) {
  ProcessTimeline timeline{Completions(process), find_host_functions(trace, process)};
  IntervalSet in_functions;
  for (const HostFunction& function : timeline.host_functions)
    in_functions.extend({function.start, function.end});
  timeline.waits = find_waits(trace, process, timeline.completions, in_functions);
  timeline.tracer = tracer_time(process);
  return timeline;
}

}  // namespace

Timeline build_timeline(const Trace& trace) {
  const size_t count = trace.processes.size();
  Progress progress("Finding waits", static_cast<int64_t>(2 * count));
  Timeline timeline;
  std::vector<std::optional<ProcessTimeline>> swept(count);
  parallel_for(count + 1, [&](size_t index) {
    if (index == count) return find_busy_time(trace, timeline);
    swept[index] = sweep_waits(trace, trace.processes[index]);
    progress.advance(1);
  });
  for (std::optional<ProcessTimeline>& own : swept) timeline.processes.push_back(std::move(*own));
  parallel_for(count, [&](size_t index) {
    const Process& process = trace.processes[index];
    ProcessTimeline& own = timeline.processes[index];
    in_parallel({[&] { own.submitting = host_activity(process, own.waits, true); },
                 [&] {
                   own.helping = host_activity(process, own.waits, false);
                   own.stalls = find_stalls(process, own.waits, timeline.busy);
                 }});
    progress.advance(1);
  });
  return timeline;
}

bool is_selected(const Trace& trace, const Process& process, const Stall& stall) {
  const bool for_chosen_work =
      trace.filter.kernel.empty() || (stall.awaited != kNone && process.operations[stall.awaited].selected);
  return for_chosen_work && process.selection.contains(stall.start);
}

}  // namespace gpuinject::analyze
