#include "analyze/cli/completions.h"

#include "analyze/cli/command.h"

namespace gpuinject::analyze {

Command completions_command() {
  return {.name = "completions",
          .group = Group::kHelp,
          .summary = "Print a script that completes commands and options in a shell",
          .description = "SHELL is bash, zsh or fish.",
          .examples = {"source <(gpuanalyze completions bash)",
                       "gpuanalyze completions fish > ~/.config/fish/completions/gpuanalyze.fish"},
          .trace = TraceUse::kNone,
          .arguments = {"SHELL"},
          .argument_choices = {"bash", "zsh", "fish"},
          .takes_format = false,
          .takes_filters = false,
          .run = [](const Invocation& invocation) {
            const std::string& shell = invocation.arguments[0];
            write_text(stdout, shell == "bash"  ? bash_completions()
                               : shell == "zsh" ? zsh_completions()
                                                : fish_completions());
            return kExitDone;
          }};
}

}  // namespace gpuinject::analyze
