#include "analyze/cli/command.h"
#include "analyze/reports/steps_report.h"
#include "analyze/trace/load.h"

namespace gpuinject::analyze {

Command steps_command() {
  return {
      .name = "steps",
      .group = Group::kTables,
      .summary = "The iterations of the main loop: warm-up, slow steps, kernels to fuse",
      .description =
          "Takes an NVTX range that repeats around most of the work or, without one, finds the period of the "
          "launches. CSV, JSON and --table rows list every step.",
      .examples = {"gpuanalyze trace.db steps", "gpuanalyze trace.db steps --table rows --top 0"},
      .run = [](const Invocation& invocation) {
        const Trace trace = load_trace(invocation.trace, invocation.filter);
        const Timeline timeline = build_timeline(trace);
        print_report(steps_report(trace, timeline), invocation.output);
        return kExitDone;
      }};
}

}  // namespace gpuinject::analyze
