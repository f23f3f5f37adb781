#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command kernels_command() {
  const Option by =
      by_option("One row for each name or configuration; launch and queue times; time against size",
                {"name", "config", "launch", "size"});
  return {
      .name = "kernels",
      .group = Group::kTables,
      .summary = "Time in each kernel, with its launch configurations and occupancy",
      .description =
          "Lists each kernel with its count, total, mean, median, 99th percentile and deviation, and each "
          "launch configuration with its registers, shared memory, theoretical occupancy and waves.",
      .examples = {"gpuanalyze trace.db kernels", "gpuanalyze trace.db kernels --by size --kernel saxpy",
                   "gpuanalyze trace.db kernels --by config --format csv"},
      .options = {by},
      .run = prints([by](const Run& run, const Invocation& invocation) {
        return kernels_report(run, chosen<KernelsBy>(by, invocation));
      })};
}

}  // namespace gpuinject::analyze
