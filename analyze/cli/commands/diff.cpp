#include "analyze/cli/command_parts.h"
#include "analyze/reports/compare/diff_report.h"
#include "analyze/sources/separate_runs.h"

namespace gpuinject::analyze {

Command diff_command() {
  return {
      .name = "diff",
      .group = Group::kFiles,
      .summary = "Compare two runs: did the change help, and why?",
      .description =
          "TRACE is the run before the change. Sets the times, budgets, verdicts and findings side by side, "
          "and ranks "
          "kernels, calls and ranges by their share of the change. Filters apply to both runs.",
      .examples = {"gpuanalyze before.db diff after.db", "gpuanalyze before.db diff after.db --range train"},
      .arguments = {"AFTER"},
      .options = {per_option()},
      .run = [](const Invocation& invocation) {
        require_separate_runs(invocation.trace, invocation.arguments[0]);
        const RunProfile before = profile_run(open_trace(open_files(invocation.trace), invocation.filter));
        const RunProfile after =
            profile_run(open_trace(open_files(invocation.arguments[0]), invocation.filter));
        print_report(diff_report(compare(before, after, chosen_basis(invocation))), invocation.output);
        return kExitDone;
      }};
}

}  // namespace gpuinject::analyze
