#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command ranks_command() {
  return {.name = "ranks",
          .group = Group::kTables,
          .summary = "Each process and GPU: busy time, exposed communication, and who comes late",
          .description =
              "Splits each GPU's time into compute and communication, hidden or exposed, and gives the depth "
              "of its queue. Collectives are matched across ranks by their ends, so the hosts' clocks need "
              "not agree.",
          .examples = {"gpuanalyze trace.db ranks", "gpuanalyze traces/ ranks --range step"},
          .run = prints([](const Run& run, const Invocation&) { return ranks_report(run); })};
}

}  // namespace gpuinject::analyze
