#include "analyze/cli/command_parts.h"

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
      .run = prints([](const Run& run, const Invocation& invocation) {
        return stalls_report(run, invocation.has("--stacks"));
      })};
}

}  // namespace gpuinject::analyze
