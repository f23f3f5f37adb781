#include "analyze/analysis/diagnosis/process_analysis.h"

#include <fmt/core.h>

#include <cmath>

#include "analyze/base/units.h"

namespace gpuinject::analyze {

ProcessAnalysis::ProcessAnalysis(const Run& run, const Places& places, Index index)
    : trace(run.trace),
      whole(run.timeline()),
      places(places),
      facts(places.facts()),
 limits(run.kernel_limits()),
      index(index),
      process(trace.processes[index]),
      timeline(whole.processes[index]),
      steps(run.steps()[index]),
      main_part(steps.main_part),
      wall(main_part.length()),
      replay(trace, process, timeline),
      time_by_name(trace.operation_names.size()) {
  for_each_operation([&](Index, const Operation& operation) { time_by_name[operation.name] += operation.duration(); });
}

Index ProcessAnalysis::main_gpu() const {
  std::vector<Time> work(trace.gpus.size());
  for (const Operation& operation : process.operations)
    work[process.streams[operation.stream].gpu] += operation.duration();
  return std::max_element(work.begin(), work.end()) - work.begin();
}

int64_t ProcessAnalysis::steps_in_main_part() const {
  const bool has_warm_up = steps.warm_up > 0 && main_part.contains(steps.all[0].host.end - 1);
  return static_cast<int64_t>(has_warm_up ? steps.all.size() : steps.steady().size());
}

std::string ProcessAnalysis::time_per_step(Time time) const {
  const int64_t count = steps.is_main_loop ? steps_in_main_part() : 0;
  return count > 1 ? format_duration(time / count) + " a step" : format_duration(time);
}

std::string ProcessAnalysis::per_step(int64_t count) const {
  const double each = steps.is_main_loop && steps.all.size() > 1 ? share_of(count, steps_in_main_part()) : 0;
  return each < 1.5 ? "" : fmt::format(", {} a step", format_count(std::llround(each)));
}

}  // namespace gpuinject::analyze
