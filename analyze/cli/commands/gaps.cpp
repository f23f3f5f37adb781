#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command gaps_command() {
  return {.name = "gaps",
          .group = Group::kAnswers,
          .summary = "When the GPU was idle, and what the host was doing",
          .description =
              "Counts all idle time, however short, and splits it by what the threads that submit work were "
              "doing: "
              "waiting, launching, in another call, outside CUDA, or in the tracer. Every gap is a row of "
              "the table "
              "gaps in the sql command.",
          .examples = {"gpuanalyze trace.db gaps", "gpuanalyze trace.db gaps --start 2s --table longest"},
          .options = {stacks_option()},
          .run = prints([](const Run& run, const Invocation& invocation) {
            return gaps_report(run, invocation.has("--stacks"));
          })};
}

}  // namespace gpuinject::analyze
