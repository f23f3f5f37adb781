#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command operators_command() {
  const Option by =
      by_option("One row for each operator, module, line of the program, or operator and shapes",
                {"operator", "module", "line", "shape"});
  return {
      .name = "operators",
      .group = Group::kTables,
      .summary = "GPU time by operator, module, line or shape, also inside CUDA graphs",
      .description =
          "Gives GPU time in the program's own terms, with repeated layers folded into one row. Backward "
          "work "
          "counts for the module and the line of its forward pass. Products, convolutions and attention show "
          "FLOP/s, and elementwise work bytes a second, against what the GPU can do.",
      .examples = {"gpuanalyze trace.db operators", "gpuanalyze trace.db operators --by module",
                   "gpuanalyze trace.db operators --by line --kernel nvjet --stacks"},
      .options = {by, stacks_option()},
      .run = prints([by](const Run& run, const Invocation& invocation) {
        return operators_report(run, chosen<OperatorsBy>(by, invocation), invocation.has("--stacks"));
      })};
}

}  // namespace gpuinject::analyze
