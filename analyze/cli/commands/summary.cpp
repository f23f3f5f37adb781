#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command summary_command() {
  return {
      .name = "summary",
      .group = Group::kAnswers,
      .summary = "Why the program is slow, where, and what a fix is worth",
      .description =
          "Gives a verdict, a GPU and a host budget that each sum to the wall time, findings in order of "
          "cost, and "
          "the top kernels, copies and calls. The verdict and the findings leave start-up and shut-down out.",
      .examples = {"gpuanalyze trace.db", "gpuanalyze trace.db summary --range step --format json"},
      .options = {{"--stacks", "", "Give every finding in full, with a whole call stack"}},
      .run = prints([](const Run& run, const Invocation& invocation) {
        return summary_report(run, invocation.has("--stacks"));
      })};
}

}  // namespace gpuinject::analyze
