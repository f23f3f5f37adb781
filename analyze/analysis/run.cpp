#include "analyze/analysis/run.h"

#include "analyze/analysis/operators/origins.h"
#include "analyze/analysis/ranks/host_clocks.h"
#include "analyze/base/parallel.h"
#include "analyze/model/reading/read_trace.h"
#include "analyze/model/select.h"

namespace gpuinject::analyze {
namespace {

Index busiest_process(const Trace& trace) {
  std::pair<Time, Index> busiest;
  for (Index index = 0; index < trace.processes.size(); ++index) {
    Time time = 0;
    for (const Operation& operation : trace.processes[index].operations)
      time += trace.name_of(operation).communicates ? 0 : operation.duration();
    if (time > busiest.first) busiest = {time, index};
  }
  return busiest.second;
}

}  // namespace

Trace load_trace(const TraceFiles& files, const Filter& filter) {
  Trace trace = read_trace(files, filter);
  complete_origins(trace);
  align_host_clocks(trace);
  apply_filter(trace);
  return trace;
}

const Timeline& Run::timeline() const {
  return timeline_.get([&] { return build_timeline(trace); });
}

const std::vector<Steps>& Run::steps() const {
  return steps_.get([&] {
    const Timeline& swept = timeline();
    const Places& known = places();
    std::vector<Steps> steps(trace.processes.size());
    parallel_for(steps.size(), [&](size_t index) {
      steps[index] = find_steps(known, trace.processes[index], swept.processes[index]);
    });
    return steps;
  });
}

const Places& Run::places() const {
  return places_.get([&] { return Places(trace); });
}

const std::vector<HostSpans>& Run::host_spans() const {
  return host_spans_.get([&, &swept = timeline(), &known = places(), &loops = steps()] {
    std::vector<HostSpans> spans(trace.processes.size());
    parallel_for(spans.size(), [&](size_t index) {
      spans[index] = find_host_spans(known, trace.processes[index], swept.processes[index],
                                     loops[index].are_requests() ? loops[index].main_part : IntervalSet());
    });
    return spans;
  });
}

Index Run::main_process() const {
  return main_process_.get([&] { return busiest_process(trace); });
}

const Steps& Run::main_steps() const {
  static const Steps kNoSteps;
  return trace.processes.empty() ? kNoSteps : steps()[main_process()];
}

const Ranks& Run::ranks() const {
  return ranks_.get([&] { return compare_ranks_of(trace, steps()); });
}

const std::vector<std::optional<KernelLimit>>& Run::kernel_limits() const {
  return kernel_limits_.get([&] { return measure_kernel_limits(trace); });
}

const Diagnosis& Run::diagnosis() const {
  return diagnosis_.get([&] { return diagnose(*this); });
}

}  // namespace gpuinject::analyze
