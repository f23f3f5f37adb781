#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {

Command memory_command() {
  return {
      .name = "memory",
      .group = Group::kTables,
      .summary = "Copies with their bandwidth, allocations, the peak, and what holds the memory",
      .description =
          "Lists copies and memsets by direction, kind of memory and size; the memory in use over time; the "
          "blocks that were never freed; and the page faults of managed memory, where they were traced. "
          "In a trace made with run --tensors, it gives the lines and modules whose tensors are live at the "
          "peak and at the end.",
      .examples = {"gpuanalyze trace.db memory",
                   "gpuanalyze trace.db memory --table never_freed --format csv"},
      .options = {stacks_option()},
      .run = prints([](const Run& run, const Invocation& invocation) {
        return memory_report(run, invocation.has("--stacks"));
      })};
}

}  // namespace gpuinject::analyze
