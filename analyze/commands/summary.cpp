#include "analyze/cli/command.h"
#include "analyze/reports/summary_report.h"
#include "analyze/trace/load.h"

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
      .run = [](const Invocation& invocation) {
        const Trace trace = load_trace(invocation.trace, invocation.filter);
        const Timeline timeline = build_timeline(trace);
        print_report(summary_report(trace, timeline, diagnose(trace, timeline), invocation.has("--stacks")),
                     invocation.output);
        return kExitDone;
      }};
}

}  // namespace gpuinject::analyze
