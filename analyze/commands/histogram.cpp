#include "analyze/reports/by_option.h"
#include "analyze/reports/histogram_report.h"
#include "analyze/reports/place_rows.h"
#include "analyze/trace/load.h"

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
          .run = [by](const Invocation& invocation) {
            const Trace trace = load_trace(invocation.trace, invocation.filter);
            print_report(histogram_report(trace, build_timeline(trace), chosen<HistogramBy>(by, invocation),
                                          invocation.has("--stacks")),
                         invocation.output);
            return kExitDone;
          }};
}

}  // namespace gpuinject::analyze
