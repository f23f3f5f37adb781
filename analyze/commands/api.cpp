#include "analyze/reports/api_report.h"
#include "analyze/reports/by_option.h"
#include "analyze/trace/load.h"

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
          .run = [by](const Invocation& invocation) {
            const Trace trace = load_trace(invocation.trace, invocation.filter);
            print_report(api_report(trace, chosen<ApiBy>(by, invocation)), invocation.output);
            return kExitDone;
          }};
}

}  // namespace gpuinject::analyze
