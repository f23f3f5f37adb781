// JAX runs one operator at a time, or traces a function anew, because the step is not under jit.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// Each operator that runs by itself is a compiled module of one or two kernels.
int64_t modules_run(const ProcessAnalysis& analysis) {
  int64_t count = 0;
  for (const Thread& thread : analysis.process.threads) {
    count += std::ranges::count_if(thread.ranges, [&](const Range& range) {
      return (analysis.facts.of_range(range.name) & kRunsModule) != 0 &&
             analysis.main_part.contains(range.start);
    });
  }
  return count;
}

std::optional<Candidate> find_op_by_op(const ProcessAnalysis& analysis) {
  if (!analysis.facts.has_frame_with(kInterprets) && !analysis.facts.has_range_with(kRunsModule)) return {};
  Time interpreting = 0;
  IntervalSet other_work;
  analysis.for_each_span([&](const HostSpan& span) {
    const bool interprets = span.why == Why::kRunning && (span.activities & kInterprets) != 0;
    interpreting += interprets ? span.time.length() : 0;
    if (!interprets && (span.why != Why::kRunning || span.time.length() >= kLongestDispatch))
      other_work.extend(span.time);
  });
  const int64_t modules = modules_run(analysis);
  const int64_t steps = analysis.steps.is_main_loop ? analysis.steps_in_main_part() : 0;
  const auto operations = std::ssize(analysis.process.operations_issued_in(analysis.main_part.hull()));
  const bool runs_singly = modules >= std::max(kFewestModulesInAll, kFewestModulesInStep * steps) &&
                           operations <= kMostKernelsInOperator * modules;
  if (!runs_singly && share_of(interpreting, analysis.wall) < kLeastShareInterpreting) return {};

  Edits fix(analysis.process);
  fix.remove_host_time(analysis.main_part - other_work);
  PlaceTally places(analysis.places);
  Instances launches;
  analysis.for_each_call([&](Index index, const Call& call) {
    if (analysis.timeline.waits.find(index) != nullptr || analysis.host.compiling.contains(call.start))
      return;
    fix.edit_call(index, Edits::kNoCall);
    if (call.first_operation == kNone) return;
    fix.edit_operation(call.first_operation, Edits::kPrompt);
    launches.add(call.interval());
    places.add_call(analysis.process, index, call.duration());
  });
  if (launches.count() == 0) return {};

  Finding finding = launches.finding(analysis);
  finding.concerned = analysis.wall - other_work.length();
  finding.title = runs_singly ? fmt::format("JAX runs {} one by one{}", counted(modules, "operator"),
                                            analysis.per_step(modules))
                              : "JAX traces its functions again in each step";
  finding.places = places.places();
  finding.evidence = fmt::format(
      "{} in Python and dispatch for each launch, which runs for {}",
      format_duration(finding.concerned / launches.count()),
      format_duration(analysis.time_of([](const KernelFacts&) { return true; }) / launches.count()));
  finding.advice = analysis.advice({"op_by_op"}, {});
  finding.assumption = "the step has fixed shapes, and no Python that depends on its values";
  finding.verdict = Verdict::kHostBound;
  finding.reason = "JAX works through the step in Python, without jit";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause op_by_op_cause() {
  return {.name = "op_by_op", .parent = "host_work", .in_process = find_op_by_op, .preference = kSpecificFix};
}

}  // namespace gpuinject::analyze
