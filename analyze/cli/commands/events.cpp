#include "analyze/cli/command_parts.h"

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
          .run = prints([](const Run& run, const Invocation& invocation) {
            return events_report(run.trace, invocation.has("--calls"));
          })};
}

}  // namespace gpuinject::analyze
