#include "analyze/cli/command.h"
#include "analyze/reports/events_report.h"
#include "analyze/trace/load.h"

namespace gpuinject::analyze {

Command events_command() {
  return {.name = "events",
          .group = Group::kTables,
          .summary = "Each GPU operation in time order, beside the call that launched it",
          .description =
              "CSV and JSON hold every operation, with its launch, thread, range, stream and size, and are "
              "written as they are made.",
          .examples = {"gpuanalyze trace.db events --range step/3",
                       "gpuanalyze trace.db events --calls --start 1.5s",
                       "gpuanalyze trace.db events --format csv"},
          .options = {{"--calls", "", "List every CUDA call too"}},
          .run = [](const Invocation& invocation) {
            const Trace trace = load_trace(invocation.trace, invocation.filter);
            print_report(events_report(trace, invocation.has("--calls")), invocation.output);
            return kExitDone;
          }};
}

}  // namespace gpuinject::analyze
