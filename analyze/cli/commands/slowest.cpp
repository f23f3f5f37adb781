#include "analyze/analysis/tail/tail.h"
#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command slowest_command() {
  return {
      .name = "slowest",
      .group = Group::kAnswers,
      .summary = "The slow requests, steps or instances of a range, each with its cause",
      .description =
          "Compares the occurrences of the range that --range names; without it, a server's requests, marked "
          "or not, or else the steps. Each that takes over 1.5 times the median is held against typical "
          "ones. "
          "In a trace with several capture windows it also says which are slower than an earlier one.",
      .examples = {"gpuanalyze trace.db slowest", "gpuanalyze trace.db slowest --range 'request*' --top 20"},
      .run = prints([](const Run& run, const Invocation& invocation) {
        constexpr size_t kShownInFull = 8;
        return slowest_report(run, find_tail(run), invocation.output.row_limit({}, kShownInFull));
      })};
}

}  // namespace gpuinject::analyze
