#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command histogram_command() {
  const Option by = by_option("What to count kernels by", {"name", "duration", "time", "step"});
  return {.name = "histogram",
          .group = Group::kAnswers,
          .summary = "How often each kernel was launched, and from where",
          .description =
              "Draws the number of kernels that ran as bars. Launch calls are counted apart from kernels, "
              "since a graph launch runs many kernels and a failed launch none.",
          .examples = {"gpuanalyze trace.db histogram", "gpuanalyze trace.db histogram --by step",
                       "gpuanalyze trace.db histogram --by duration --kernel gemm"},
          .options = {by, stacks_option()},
          .run = prints([by](const Run& run, const Invocation& invocation) {
            return histogram_report(run, chosen<HistogramBy>(by, invocation), invocation.has("--stacks"));
          })};
}

}  // namespace gpuinject::analyze
