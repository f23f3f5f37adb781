#include "analyze/analysis/diagnosis/process_analysis.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analyze/base/units.h"

namespace gpuinject::analyze {

ProcessAnalysis::ProcessAnalysis(const Run& run, Index index)
    : trace(run.trace),
      whole(run.timeline()),
      places(run.places()),
      facts(places.facts()),
      limits(run.kernel_limits()),
      index(index),
      process(trace.processes[index]),
      timeline(whole.processes[index]),
      host(run.host_spans()[index]),
      steps(run.steps()[index]),
      main_part(steps.main_part),
      wall(main_part.length()),
      replay(trace, process, timeline),
      time_by_name(trace.operation_names.size()) {
  for_each_operation(
      [&](Index, const Operation& operation) { time_by_name[operation.name] += operation.duration(); });
  std::vector<Time> work(trace.gpus.size());
  for (const Operation& operation : process.operations)
    work[process.streams[operation.stream].gpu] += operation.duration();
  main_gpu_ = std::max_element(work.begin(), work.end()) - work.begin();
}

const IntervalSet& ProcessAnalysis::busy() const {
  static const IntervalSet kNever;
  return process.operations.empty() ? kNever : whole.busy[main_gpu_];
}

int64_t ProcessAnalysis::steps_in_main_part() const {
  const bool has_warm_up = steps.warm_up > 0 && main_part.contains(steps.all[0].host.end - 1);
  return static_cast<int64_t>(has_warm_up ? steps.all.size() : steps.steady().size());
}

std::string ProcessAnalysis::advice_on_launches(const std::vector<Place>& at) const {
  int64_t operations = 0;
  int64_t in_graphs = 0;
  for_each_operation([&](Index, const Operation& operation) {
    ++operations;
    in_graphs += operation.in_graph || operation.kind == OperationKind::kGraph ? 1 : 0;
  });
  if (2 * in_graphs > operations)
    return "give each step more work, or bring more of it into the CUDA graphs that it has";
  const Activities doing = at.empty() ? 0 : facts.of_stack(at[0].stack);
  return advice({(doing & kRunsCompiled) != 0 ? "tiny_launches.compiled"
                 : (doing & kGenerates) != 0  ? "tiny_launches.generate"
                                              : "",
                 "tiny_launches"},
                at);
}

int64_t ProcessAnalysis::compilations() const {
  const IntervalSet compiling = (host.compiling - host.tuning) & main_part;
  if (steps.is_main_loop) {
    Time since = -kForever;
    return std::ranges::count_if(steps.steady(), [&](const Step& step) {
      return compiling.overlap({std::exchange(since, step.host.end), step.host.end}) >= kShortestCompile;
    });
  }
  std::map<Index, int64_t> by_line;
  int64_t most = 0;
  for (const Interval episode : compiling) {
    const HostSample* sample = std::ranges::find_if(
        std::ranges::lower_bound(process.host_samples, episode.start, {}, &HostSample::time),
        process.host_samples.end(),
        [&](const HostSample& one) { return (facts.of_stack(one.stack) & kCompiles) != 0; });
    if (sample != process.host_samples.end() && sample->time <= episode.end)
      most = std::max(most, ++by_line[places.user_frame(sample->stack)]);
  }
  return most - 1;
}

std::string ProcessAnalysis::time_per_step(Time time) const {
  const int64_t count = steps.is_main_loop ? steps_in_main_part() : 0;
  return count > 1 ? fmt::format("{} a {}", format_duration(time / count), steps.noun())
                   : format_duration(time);
}

std::string ProcessAnalysis::per_step(int64_t count) const {
  const double each = steps.is_main_loop && steps.all.size() > 1 ? share_of(count, steps_in_main_part()) : 0;
  return each < 1.5 ? "" : fmt::format(", {} a {}", format_count(std::llround(each)), steps.noun());
}

}  // namespace gpuinject::analyze
