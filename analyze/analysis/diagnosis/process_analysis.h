// One process under diagnosis, with all that the search for a cause may look at.
#pragma once

#include <string>

#include "analyze/analysis/replay/replay.h"
#include "analyze/analysis/run.h"

namespace gpuinject::analyze {

struct ProcessAnalysis {
  ProcessAnalysis(const Run& run, const Places& places, Index index);

  const Trace& trace;
  const Timeline& whole;
  const Places& places;
  const Index index;
  const Process& process;
  const ProcessTimeline& timeline;
  const Steps& steps;
  const IntervalSet& main_part;
  const Time wall;  // its length
  Replay replay;

  bool matters(Time time) const {
    return time > 0 && static_cast<double>(time) >= kSmallestShare * static_cast<double>(wall);
  }
  // The GPU that it gives most work.
  Index main_gpu() const;
  int64_t steps_in_main_part() const;
  // ", 300 a step", or nothing where the count is not several for each step.
  std::string per_step(int64_t count) const;
  const schema::Device& device_of(const Operation& operation) const {
    return trace.gpus[process.streams[operation.stream].gpu].properties;
  }

  // These visit what starts in the main part, in order: `visit(Index, const Call&)` and so on.
  template <class Visit>
  void for_each_call(Visit visit) const {
    for (const Interval part : main_part) {
      for (Index call = process.first_call_from(part.start);
           call < process.calls.size() && process.calls[call].start < part.end; ++call) {
        visit(call, process.calls[call]);
      }
    }
  }
  template <class Visit>
  void for_each_operation(Visit visit) const {
    for (const Interval part : main_part) {
      for (Index operation = process.first_operation_issued_from(part.start);
           operation < process.operations.size() && process.operations[operation].issued < part.end;
           ++operation) {
        visit(operation, process.operations[operation]);
      }
    }
  }
  // Only the stalls of threads that submit work: `visit(const Stall&)`.
  template <class Visit>
  void for_each_stall(Visit visit) const {
    for (const Stall& stall : timeline.stalls) {
      if (process.threads[stall.thread].submits_work && main_part.contains(stall.start)) visit(stall);
    }
  }

  Time own_time(Index call) const { return timeline.waits.own_time(process, call); }
};

}  // namespace gpuinject::analyze
