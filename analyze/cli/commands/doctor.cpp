#include <fmt/core.h>

#include "analyze/cli/command.h"
#include "analyze/launch/setup_checks.h"

namespace gpuinject::analyze {
namespace {

using Status = SetupCheck::Status;

constexpr const char* kStatusWords[] = {"ok", "warning", "problem", "skipped"};
constexpr Style kStatusStyles[] = {Style::kPlain, Style::kWarning, Style::kWarning, Style::kFaint};

int examine(const Invocation& invocation) {
  std::vector<SetupCheck> checks = check_tracing();
  checks.push_back(check_output_folder());
  for (SetupCheck& check : check_variables()) checks.push_back(std::move(check));

  Report report;
  Table table{.columns = {{"subject"}, {"status"}, {"finding"}, {"remedy"}}, .text_rows = 0};
  bool can_trace = true;
  for (const SetupCheck& check : checks) {
    const auto status = static_cast<size_t>(check.status);
    const std::string lead = fmt::format("{:<11}{:<9}", check.subject, kStatusWords[status]);
    report.add(Line{check.finding, kStatusStyles[status], lead});
    if (!check.remedy.empty()) report.add(Line{check.remedy, Style::kPlain, std::string(lead.size(), ' ')});
    table.rows.push_back({check.subject, kStatusWords[status], check.finding, known(check.remedy)});
    can_trace &= check.status != Status::kProblem;
  }
  report.add(std::move(table));
  report.set("can_trace", can_trace);
  report.say("");
  report.say(can_trace ? "This machine is ready: gpuanalyze run -- PROGRAM"
                       : "Mend the problems above before tracing.",
             can_trace ? Style::kGood : Style::kStrong);
  print_report(report, invocation.output);
  return can_trace ? kExitDone : kExitCheckFailed;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .group = Group::kTracing,
          .summary = "Check that this machine can trace, and say what to do if not",
          .description =
              "Traces one empty kernel to test the library, the driver and CUPTI. Then checks the output "
              "folder and the environment's variables. The exit status is 1 if there is a problem.",
          .examples = {"gpuanalyze doctor"},
          .trace = TraceUse::kNone,
          .takes_filters = false,
          .run = examine};
}

}  // namespace gpuinject::analyze
