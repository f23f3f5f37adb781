#include <fmt/core.h>

#include "analyze/cli/command.h"
#include "analyze/export/formats.h"
#include "analyze/support/error.h"

namespace gpuinject::analyze {
namespace {

const ExportFormat& chosen_format(const Invocation& invocation) {
  const std::string output = invocation.value("--output");
  std::string names;
  for (const ExportFormat& format : export_formats()) {
    const bool chosen = invocation.has("--to")
                            ? format.name == invocation.value("--to")
                            : output.ends_with(format.extension) ||
                                  (format.compresses && output.ends_with(format.extension + ".gz"));
    if (chosen) return format;
    names += (names.empty() ? "" : "|") + format.name;
  }
  throw UserError(fmt::format("choose a format with --to {}", names));
}

int run(const Invocation& invocation) {
  const ExportFormat& chosen = chosen_format(invocation);
  for (const ExportFormat& format : export_formats()) {
    for (const Option& option : format.options) {
      if (&format == &chosen || !invocation.has(option.name)) continue;
      throw UserError(fmt::format("{} applies only to --to {}", option.name, format.name));
    }
  }
  return write_output(invocation, chosen.write);
}

}  // namespace

Command export_command() {
  Command command{.name = "export",
                  .group = Group::kFiles,
                  .summary = "Write a trace in another format, or keep an import in ours",
                  .description = "Without --to, the extension of FILE chooses the format.",
                  .examples = {"gpuanalyze report.sqlite export --to sqlite -o trace.db"},
                  .options = output_options(),
                  .takes_format = false,
                  .run = run};
  Option to{.name = "--to", .value = "FORMAT", .help = "The format to write"};
  for (const ExportFormat& format : export_formats()) {
    to.choices.push_back(format.name);
    command.description += fmt::format(" {} ({}): {}.", format.name, format.extension, format.summary);
    command.options.insert(command.options.end(), format.options.begin(), format.options.end());
  }
  command.options.insert(command.options.begin(), to);
  return command;
}

}  // namespace gpuinject::analyze
