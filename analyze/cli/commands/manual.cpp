#include "analyze/cli/manual.h"

#include "analyze/cli/command.h"

namespace gpuinject::analyze {

Command manual_command() {
  return {.name = "manual",
          .group = Group::kHelp,
          .summary = "Print the man page",
          .description = "It describes every command and option.",
          .examples = {"gpuanalyze manual | man -l -"},
          .trace = TraceUse::kNone,
          .options = {{.name = "--markdown", .help = "Print it as Markdown"}},
          .takes_format = false,
          .takes_filters = false,
          .run = [](const Invocation& invocation) {
            write_text(stdout, invocation.has("--markdown") ? markdown_manual() : man_page());
            return kExitDone;
          }};
}

}  // namespace gpuinject::analyze
