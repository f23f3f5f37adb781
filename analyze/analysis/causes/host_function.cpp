// A stream stands behind a function that it runs on the host.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// What began or returned just as a function ended was held by it.
Edits without_functions(const ProcessAnalysis& analysis, const IntervalSet& functions) {
  const auto follows_one = [&](Time time) {
    const Interval* function = functions.first_ending_after(time - kWakeUpAllowance);
    return function != functions.end() && function->end <= time + kClockTolerance;
  };
  Edits fix(analysis.process);
  analysis.for_each_operation([&](Index index, const Operation& operation) {
    if (follows_one(operation.start)) fix.edit_operation(index, Edits::kPrompt);
  });
  for (const Wait& wait : analysis.timeline.waits.all) {
    if (follows_one(wait.end)) fix.edit_call(wait.call, Edits::kNoDriverTime);
  }
  return fix;
}

std::optional<Candidate> find_host_function(const ProcessAnalysis& analysis) {
  if (analysis.timeline.host_functions.empty() || analysis.process.operations.empty()) return {};
  const IntervalSet& busy = analysis.whole.busy[analysis.main_gpu()];
  IntervalSet time;
  Instances functions;
  PlaceTally places(analysis.places);
  for (const HostFunction& function : analysis.timeline.host_functions) {
    if (!analysis.main_part.contains(function.start)) continue;
    const Interval own{function.start, function.end};
    time.extend(own);
    functions.add(own);
    if (function.call == kNone) continue;
    places.with(figures_of(0, own.length(), own.length() - busy.overlap(own)))
        .add_call(analysis.process, function.call, own.length());
  }
  if (functions.mean() < kShortHostGap) return {};

  Finding finding = functions.finding(analysis);
  finding.places = places.places();
  const Figures each = finding.places.empty()
                           ? figures_of(0, functions.mean(), (time - busy).length() / functions.count())
                           : finding.places[0].typical;
  finding.title = fmt::format("A stream waits for a host function {}{}", counted(functions.count(), "time"),
                              analysis.per_step(functions.count()));
  finding.evidence =
      fmt::format("{} in the function, with the GPU idle for {} of that time", format_duration(each.time(0)),
                  format_share(share_of(each.time(1), each.time(0))));
  finding.advice =
      "let the function only hand its work to another thread, or queue it on a stream of its own, behind an "
      "event";
  finding.assumption = "the work that follows in the stream does not need the function's result";
  finding.verdict = Verdict::kHostBound;
  finding.reason = "its stream stands still while a host function runs";
  return Candidate{std::move(finding), without_functions(analysis, time)};
}

}  // namespace

Cause host_function_cause() {
  return {.name = "host_function",
          .parent = "host_work",
          .in_process = find_host_function,
          .preference = kSpecificFix};
}

}  // namespace gpuinject::analyze
