#include <fmt/core.h>

#include "analyze/base/error.h"
#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"
#include "analyze/cli/command_parts.h"
#include "analyze/cli/run_limits.h"
#include "analyze/cli/typed_values.h"
#include "analyze/reports/compare/account.h"
#include "analyze/sources/separate_runs.h"

namespace gpuinject::analyze {
namespace {

Outcome check_slowdown(const RunProfile& baseline, const RunProfile& run, Basis basis, double limit) {
  Outcome outcome{.check = "max-slowdown", .limit = limit};
  if (basis == Basis::kStep && (!baseline.per_step || !run.per_step)) {
    outcome.message = fmt::format("The slowdown of a step cannot be measured, since the {} has no steps.",
                                  run.per_step ? "baseline" : "trace");
    return outcome;
  }
  const Comparison comparison = compare(baseline, run, basis);
  const Delta& time = comparison.time;
  if (time.before <= 0 || !baseline.why_empty.empty() || !run.why_empty.empty()) {
    outcome.message = "The slowdown cannot be measured without GPU work in both runs.";
    return outcome;
  }
  const double slowdown = time.difference() / time.before;
  outcome.passed = slowdown <= limit;
  outcome.value = slowdown;
  outcome.message =
      fmt::format("Against the baseline: {:+.1f}% ({} → {} {}), {} the limit of {:g}%.", slowdown * 100,
                  format_duration(std::llround(time.before)), format_duration(std::llround(time.after)),
                  comparison.per_step ? "a step" : "a run", outcome.passed ? "within" : "over", limit * 100);
  outcome.message += describe_total(comparison);
  if (!comparison.per_step || !comparison.why_not_per_step.empty())
    outcome.message += " " + describe_basis(comparison);
  if (outcome.passed) return outcome;
  outcome.message +=
      " " + (time.within_noise() ? "That is within the noise, so trace more steps or raise the limit."
                                 : joined(reasons(comparison)));
  return outcome;
}

Report check_report(const RunProfile& run, const std::vector<Outcome>& outcomes, int64_t failed) {
  Report report;
  if (outcomes[0].passed) report.warnings = run.completeness.warnings;
  report.set("passed", failed == 0);
  Table& table = report.add(Table{.columns = {{"check", "check"},
                                              {"passed", "passed", Unit::kPlain},
                                              {"value", ""},
                                              {"limit", ""},
                                              {"message", "result"}},
                                  .text_rows = 0,
                                  .cut_by_top = false});
  for (const Outcome& outcome : outcomes) {
    table.rows.push_back({outcome.check, outcome.passed, outcome.value, outcome.limit, outcome.message});
    report.add(Line{outcome.message, outcome.passed ? Style::kPlain : Style::kWarning,
                    outcome.passed ? "ok    " : "FAIL  "});
  }
  const std::string all = counted(std::ssize(outcomes), "check");
  report.say("");
  report.say(failed == 0 ? fmt::format("Passed {}.", all) : fmt::format("Failed {} of {}.", failed, all),
             Style::kStrong);
  return report;
}

int run_check(const Invocation& invocation) {
  if (invocation.has("--baseline") != invocation.has("--max-slowdown")) {
    throw UserError(
        "--baseline and --max-slowdown go together, as in: --baseline main.db --max-slowdown 10%");
  }
  const double most_slowdown = parse_share("--max-slowdown", invocation.value("--max-slowdown", "0"));
  const std::vector<Limit> limits = limits_of(invocation);
  if (invocation.has("--baseline")) require_separate_runs(invocation.trace, invocation.value("--baseline"));
  const RunProfile run = profile_run(open_trace(open_files(invocation.trace), invocation.filter));
  std::vector<Outcome> outcomes = {check_usable(run, "trace")};
  if (invocation.has("--baseline")) {
    const RunProfile baseline =
        profile_run(open_trace(open_files(invocation.value("--baseline")), invocation.filter));
    outcomes.push_back(check_usable(baseline, "baseline"));
    outcomes.push_back(check_slowdown(baseline, run, chosen_basis(invocation), most_slowdown));
  }
  for (const Limit& limit : limits) outcomes.push_back(limit(run));
  const int64_t failed =
      std::count_if(outcomes.begin(), outcomes.end(), [](const Outcome& outcome) { return !outcome.passed; });
  print_report(check_report(run, outcomes, failed), invocation.output);
  return failed == 0 ? kExitDone : kExitCheckFailed;
}

}  // namespace

Command check_command() {
  Command command{
      .name = "check",
      .group = Group::kFiles,
      .summary = "Hold a run to limits, as a gate for CI",
      .description =
          "Exits with 1 and prints what broke a limit. A trace or baseline that is incomplete, has lost "
          "records or holds no "
          "kernel never passes, nor does a limit that cannot be measured.",
      .examples = {"gpuanalyze trace.db check --baseline main.db --max-slowdown 10%",
                   "gpuanalyze trace.db check --max-gpu-idle 20% --forbid round_trips"},
      .options = {{"--baseline", "OTHER", "The trace to compare with"},
                  {"--max-slowdown", "PERCENT", "How much slower than the baseline the run may be"},
                  per_option()},
      .run = run_check};
  for (Option& option : limit_options()) command.options.push_back(std::move(option));
  return command;
}

}  // namespace gpuinject::analyze
