// One process under diagnosis, with all that the search for a cause may look at.
#pragma once

#include <string>

#include "analyze/analysis/replay/replay.h"
#include "analyze/analysis/run.h"
#include "analyze/analysis/timeline/host_time.h"

namespace gpuinject::analyze {

struct ProcessAnalysis {
  ProcessAnalysis(const Run& run, Index index);

  const Trace& trace;
  const Timeline& whole;
  const Places& places;
  const ProgramFacts& facts;
  const std::vector<std::optional<KernelLimit>>& limits;
  const Index index;
  const Process& process;
  const ProcessTimeline& timeline;
  const HostSpans& host;
  const Steps& steps;
  const IntervalSet& main_part;
  const Time wall;  // its length
  Replay replay;
  std::vector<Time> time_by_name;  // of the operations in the main part

  bool matters(Time time) const {
    return time > 0 && static_cast<double>(time) >= kSmallestShare * static_cast<double>(wall);
  }
  // The GPU that it gives most work, if it gives any; and when that is busy.
  Index main_gpu() const { return main_gpu_; }
  const IntervalSet& busy() const;
  int64_t steps_in_main_part() const;
  // ", 300 a step", or nothing where the count is not several for each step.
  std::string per_step(int64_t count) const;
  // "83 ms a step", or the whole where there are no steps.
  std::string time_per_step(Time time) const;
  // For the first of `places`.
  std::string advice(std::initializer_list<std::string_view> topics, const std::vector<Place>& places) const {
    return facts.advice(topics, places.empty() ? kNone : places[0].stack);
  }
  // What makes launches cheaper, of the things that the program does not do already.
  std::string advice_on_launches(const std::vector<Place>& places) const;
  // In how many steps of the main part a compiler runs; with no steps, how often it runs for its commonest
  // line.
  int64_t compilations() const;
  // `operation` may be kNone.
  KernelFacts facts_of(Index operation) const {
    return operation == kNone ? KernelFacts{} : facts.of(process.operations[operation]);
  }
  // The operation before it in its stream, or kNone.
  Index before(Index operation) const { return replay.dependencies()[operation].in_stream; }
  // The time in the main part of the kernels for whose facts `counts` holds.
  template <class Counts>
  Time time_of(Counts counts) const {
    Time time = 0;
    for (Index name = 0; name < time_by_name.size(); ++name)
      time += counts(facts.of_kernel(name)) ? time_by_name[name] : 0;
    return time;
  }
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
  // These are cut to the main part: `visit(const HostSpan&)`.
  template <class Visit>
  void for_each_span(Visit visit) const {
    for (const HostSpan& whole_span : host.all) {
      HostSpan span = whole_span;
      for (const Interval part : within(main_part, whole_span.time)) {
        span.time = part;
        visit(span);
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

 private:
  Index main_gpu_ = 0;
};

}  // namespace gpuinject::analyze
