#include "analyze/analysis/diagnosis/scenario.h"

#include <fmt/core.h>

#include "analyze/analysis/diagnosis/weigh.h"
#include "analyze/base/error.h"
#include "analyze/model/name_matching.h"

namespace gpuinject::analyze {
namespace {

void speed_up(const ProcessAnalysis& analysis, const std::string& pattern, double factor,
              ScenarioChange& result) {
  const std::vector<bool> chosen = operations_matching(analysis.trace, "--faster", pattern);
  if (std::find(chosen.begin(), chosen.end(), true) == chosen.end()) {
    throw UserError(fmt::format(
        "--faster: no kernel or copy matches '{}'; the kernels command lists their names", pattern));
  }
  analysis.for_each_operation([&](Index index, const Operation& operation) {
    if (chosen[operation.name]) result.change.scale_operation(index, 1 / factor);
  });
  result.assumptions.push_back(fmt::format(
      "work matching '{}' runs {:g} times as fast, and all other work as before", pattern, factor));
}

void remove_host_work(const ProcessAnalysis& analysis, const std::string& name, ScenarioChange& result) {
  const std::vector<bool> chosen = ranges_named(analysis.trace, name);
  if (chosen.empty()) throw no_such_range(analysis.trace, name);
  BigVector<Interval> ranges;
  for (const Thread& thread : analysis.process.threads) {
    for (const Range& range : thread.ranges) {
      if (chosen[range.name]) ranges.push_back(range.interval());
    }
  }
  result.change.remove_host_time(IntervalSet::union_of(std::move(ranges)));
  result.assumptions.push_back(
      fmt::format("the host's own work in range {} takes no time; its CUDA calls stay", name));
}

void fix_cause(const ProcessAnalysis& analysis, const std::string& name, ScenarioChange& result) {
  const size_t earlier = result.assumptions.size();
  for (const Cause& cause : causes()) {
    if (!cause.answers_to(name)) continue;
    std::optional<Candidate> candidate = candidate_of(cause, analysis);
    const bool has_no_fix = cause.in_process == nullptr || (candidate && !candidate->fix);
    if (has_no_fix && cause.name != name) continue;
    if (has_no_fix) {
      throw UserError(fmt::format(
          "a replay cannot tell what fixing {} would do; if you can guess a kernel's new speed, use --faster",
          name));
    }
    if (!candidate) continue;
    result.change.add(*candidate->fix);
    result.assumptions.push_back(fmt::format("{}: {}", cause.name, candidate->finding.assumption));
  }
  if (result.assumptions.size() == earlier)
    result.assumptions.push_back(fmt::format("nothing changes for {}: it does not occur", name));
}

void remove_waits(const ProcessAnalysis& analysis, ScenarioChange& result) {
  for (const Wait& wait : analysis.timeline.waits.all) {
    if (wait.kind != WaitKind::kFullQueue) result.change.edit_call(wait.call, Edits::kNoWait);
  }
  result.assumptions.emplace_back("the host never needs a result before the end");
}

}  // namespace

ScenarioChange apply_scenario(const Scenario& scenario, const ProcessAnalysis& analysis) {
  ScenarioChange result{Edits(analysis.process)};
  for (const std::string& cause : scenario.fixed_causes) fix_cause(analysis, cause, result);
  for (const auto& [pattern, factor] : scenario.faster) speed_up(analysis, pattern, factor, result);
  for (const std::string& range : scenario.ranges_without_host_work)
    remove_host_work(analysis, range, result);
  if (scenario.no_waits) remove_waits(analysis, result);
  return result;
}

}  // namespace gpuinject::analyze
