#include "analyze/cli/command.h"
#include "analyze/reports/ranks_report.h"
#include "analyze/trace/load.h"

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
          .run = [](const Invocation& invocation) {
            const Trace trace = load_trace(invocation.trace, invocation.filter);
            print_report(ranks_report(trace), invocation.output);
            return kExitDone;
          }};
}

}  // namespace gpuinject::analyze
