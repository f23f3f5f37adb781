// What the sweeps find in a trace: waits, stalls, what the host was doing and when each GPU was busy. These
// cover the whole trace; a report cuts them to the trace's window.
#pragma once

#include <vector>

#include "analyze/analysis/timeline/host_activity.h"
#include "analyze/analysis/timeline/stalls.h"
#include "analyze/analysis/timeline/waits.h"

namespace gpuinject::analyze {

struct ProcessTimeline {
  Completions completions;
  BigVector<HostFunction> host_functions;
  Waits waits;
  BigVector<Stall> stalls;
  HostActivity submitting;  // the threads that submit work
  HostActivity helping;     // the other threads
  IntervalSet tracer;       // where the tracer held up a submitting thread
};

struct Timeline {
  std::vector<ProcessTimeline> processes;  // as in Trace::processes
  std::vector<IntervalSet> busy;           // as in Trace::gpus
  std::vector<IntervalSet> unrecorded;     // the same: where a process that uses it has a hole
  std::vector<Index> used_gpus;
  std::vector<Index> working_gpus;  // without those that only ran a stray kernel
};

Timeline build_timeline(const Trace& trace);

// Whether the filters select a stall.
bool is_selected(const Trace& trace, const Process& process, const Stall& stall);

}  // namespace gpuinject::analyze
