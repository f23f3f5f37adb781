#include "analyze/cli/command_parts.h"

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
      .run = prints([](const Run& run, const Invocation&) { return steps_report(run); })};
}

}  // namespace gpuinject::analyze
