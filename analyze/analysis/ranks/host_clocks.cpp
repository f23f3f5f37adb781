#include "analyze/analysis/ranks/host_clocks.h"

#include <map>
#include <set>

#include "analyze/analysis/ranks/trace_ranks.h"

namespace gpuinject::analyze {
namespace {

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
  for (Tensor& tensor : process.tensors) move(tensor.time);
  for (Overhead& overhead : process.overheads) move(overhead.start, overhead.end);
  for (UnifiedMemoryEvent& event : process.unified_memory) move(event.start, event.end);
  for (HostSample& sample : process.host_samples) move(sample.time);
  for (ThreadState& sample : process.thread_states) move(sample.time);
  for (CoreWait& wait : process.core_waits) move(wait.time.start, wait.time.end);
  for (CounterSample& sample : process.counter_samples) move(sample.time.start, sample.time.end);
  for (schema::GpuState& state : process.gpu_states) move(state.time_ns);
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

bool align_host_clocks(Trace& trace) {
  std::set<std::string_view> hosts;
  for (const Process& process : trace.processes) hosts.insert(process.info.host);
  if (hosts.size() < 2) return false;
  const std::map<std::string, HostClock> clocks = compare_ranks_of(trace, {}).clocks;
  std::map<std::string, Time> furthest;
  for (const auto& [host, clock] : clocks)
    furthest[clock.reference] = std::max(furthest[clock.reference], clock.ahead);
  for (Process& process : trace.processes) {
    const auto clock = clocks.find(process.info.host);
    const Time shift = clock == clocks.end() ? 0 : furthest[clock->second.reference] - clock->second.ahead;
    if (shift >= kSmallestClockShift) shift_records(process, std::min(shift, kForever));
  }
  return std::ranges::any_of(trace.processes, &Process::clock_shift);
}

}  // namespace gpuinject::analyze
