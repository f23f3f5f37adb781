#include "analyze/diagnosis/scenario.h"

#include <fmt/core.h>

#include "analyze/diagnosis/weigh.h"
#include "analyze/support/error.h"
#include "analyze/trace/name_matching.h"

namespace gpuinject::analyze {
namespace {

void speed_up(const Subject& subject, const std::string& pattern, double factor, ScenarioChange& result) {
  const std::vector<bool> chosen = operations_matching(subject.trace, "--faster", pattern);
  if (std::find(chosen.begin(), chosen.end(), true) == chosen.end()) {
    throw UserError(fmt::format(
        "--faster: no kernel or copy matches '{}'; the kernels command lists their names", pattern));
  }
  subject.for_each_operation([&](Index index, const Operation& operation) {
    if (chosen[operation.name]) result.change.scale_operation(index, 1 / factor);
  });
  result.assumptions.push_back(fmt::format(
      "work matching '{}' runs {:g} times as fast, and all other work as before", pattern, factor));
}

void remove_host_work(const Subject& subject, const std::string& name, ScenarioChange& result) {
  const std::vector<bool> chosen = ranges_named(subject.trace, name);
  if (chosen.empty()) throw no_such_range(subject.trace, name);
  BigVector<Interval> ranges;
  for (const Thread& thread : subject.process.threads) {
    for (const Range& range : thread.ranges) {
      if (chosen[range.name]) ranges.push_back(range.interval());
    }
  }
  result.change.remove_host_time(IntervalSet::union_of(std::move(ranges)));
  result.assumptions.push_back(
      fmt::format("the host's own work in range {} takes no time; its CUDA calls stay", name));
}

void fix_cause(const Subject& subject, const std::string& name, ScenarioChange& result) {
  const Cause& cause =
      *std::find_if(causes().begin(), causes().end(), [&](const Cause& one) { return one.name == name; });
  std::optional<Suspect> suspect = suspect_of(cause, subject);
  if (cause.in_job != nullptr || (suspect && !suspect->fix)) {
    throw UserError(fmt::format(
        "a replay cannot tell what fixing {} would do; if you can guess a kernel's new speed, use --faster",
        name));
  }
  if (!suspect)
    return result.assumptions.push_back(fmt::format("nothing changes for {}: it does not occur", name));
  result.change.add(*suspect->fix);
  result.assumptions.push_back(fmt::format("{}: {}", name, suspect->finding.assumption));
}

void remove_waits(const Subject& subject, ScenarioChange& result) {
  for (const Wait& wait : subject.timeline.waits.all) {
    if (wait.kind != WaitKind::kFullQueue) result.change.edit_call(wait.call, Change::kNoWait);
  }
  result.assumptions.emplace_back("the host never needs a result before the end");
}

}  // namespace

ScenarioChange apply_scenario(const Scenario& scenario, const Subject& subject) {
  ScenarioChange result{Change(subject.process)};
  for (const std::string& cause : scenario.fixed_causes) fix_cause(subject, cause, result);
  for (const auto& [pattern, factor] : scenario.faster) speed_up(subject, pattern, factor, result);
  for (const std::string& range : scenario.ranges_without_host_work) remove_host_work(subject, range, result);
  if (scenario.no_waits) remove_waits(subject, result);
  return result;
}

}  // namespace gpuinject::analyze
