#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command ranges_command() {
  const Option by = by_option("Nest the ranges, or give each name one row", {"tree", "name"});
  return {.name = "ranges",
          .group = Group::kTables,
          .summary = "NVTX ranges and PyTorch operators, with the GPU work that they launched",
          .description =
              "Merges ranges by their path of names over all threads and processes. Each row has its time on "
              "the host, the time of the GPU work launched in it, and that work's projection. --top keeps "
              "the rows with the most time, wherever they are in the tree.",
          .examples = {"gpuanalyze trace.db ranges", "gpuanalyze trace.db ranges --range step/3 --top 60",
                       "gpuanalyze trace.db ranges --kernel gemm"},
          .options = {by},
          .run = prints([by](const Run& run, const Invocation& invocation) {
            const size_t rows = invocation.output.row_limit(
                {}, invocation.output.format == Format::kText ? kRangesShown : SIZE_MAX);
            return ranges_report(run.trace, chosen<RangesBy>(by, invocation), rows);
          })};
}

}  // namespace gpuinject::analyze
