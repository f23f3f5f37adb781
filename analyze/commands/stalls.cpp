#include "analyze/cli/command.h"
#include "analyze/reports/place_rows.h"
#include "analyze/reports/stalls_report.h"
#include "analyze/trace/load.h"

namespace gpuinject::analyze {

Command stalls_command() {
  return {
      .name = "stalls",
      .group = Group::kAnswers,
      .summary = "Where the host waited for the GPU, and which waits cost anything",
      .description =
          "Finds explicit waits, polling, and calls that block on the side: copies, frees, module loads and "
          "launches into a full queue. Waits that follow each other are one stall. Rows are ranked by the "
          "GPU "
          "idle time that followed.",
      .examples = {"gpuanalyze trace.db stalls", "gpuanalyze trace.db stalls --range step --stacks"},
      .options = {stacks_option()},
      .run = [](const Invocation& invocation) {
        const Trace trace = load_trace(invocation.trace, invocation.filter);
        print_report(stalls_report(trace, build_timeline(trace), invocation.has("--stacks")),
                     invocation.output);
        return kExitDone;
      }};
}

}  // namespace gpuinject::analyze
