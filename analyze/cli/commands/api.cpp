#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command api_command() {
  const Option by = by_option("One row for each call, or for each call on each thread", {"name", "thread"});
  return {.name = "api",
          .group = Group::kTables,
          .summary = "Time in each CUDA call, and the calls that failed",
          .description =
              "Lists each runtime and driver call with its count, total, mean, median, 99th percentile and "
              "deviation. With --kernel, only the calls that launched those kernels count.",
          .examples = {"gpuanalyze trace.db api", "gpuanalyze trace.db api --by thread --range step"},
          .options = {by},
          .run = prints([by](const Run& run, const Invocation& invocation) {
            return api_report(run.trace, chosen<ApiBy>(by, invocation));
          })};
}

}  // namespace gpuinject::analyze
