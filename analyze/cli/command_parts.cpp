#include "analyze/cli/command_parts.h"

#include <fmt/core.h>

#include "analyze/base/error.h"
#include "analyze/base/units.h"
#include "analyze/reports/redaction/redaction.h"

namespace gpuinject::analyze {

TraceFiles open_files(const std::string& path) {
  TraceFiles files = open_trace_files(path);
  print_messages(files.notices);
  return files;
}

Trace open_trace(const TraceFiles& files, const Filter& filter) {
  Trace trace = load_trace(files, filter);
  Time shift = 0;
  for (const Process& process : trace.processes) shift = std::max(shift, process.clock_shift);
  if (shift > 0) {
    print_message(fmt::format("the hosts' clocks were up to {} apart, and are aligned by their collectives",
                              format_duration(shift)));
  }
  return trace;
}

Action prints(std::function<Report(const Run&, const Invocation&)> make) {
  return [make = std::move(make)](const Invocation& invocation) {
    const Trace trace = open_trace(open_files(invocation.trace), invocation.filter);
    print_report(make(Run(trace), invocation), invocation.output);
    return kExitDone;
  };
}

Action writes(WriteOutput write) {
  return [write = std::move(write)](const Invocation& invocation) {
    OutputFile output(invocation.value("--output"), invocation.has("--force"));
    const TraceFiles files = open_files(invocation.trace);
    output.check_is_not_among(files);
    print_messages(files.unreadable, "left out: ");
    try {
      write(invocation, invocation.has("--redact") ? redacted(files) : files, output);
    } catch (const schema::DatabaseError& error) {
      throw UserError(describe_failure(invocation.trace, error));
    }
    output.commit();
    if (output.path() != "-") print_message("wrote " + output.path());
    return kExitDone;
  };
}

std::vector<Option> output_options() {
  return {{.name = "--output",
           .value = "FILE",
           .help = "The file to write, or - for standard output",
           .short_name = "-o",
           .required = true},
          {.name = "--force", .help = "Replace FILE if it exists"},
          redact_option()};
}

Option redact_option() {
  return {.name = "--redact", .help = "Leave out arguments, source text, folders, host names and GPU ids"};
}

Option stacks_option() { return {"--stacks", "", "Show a whole call stack for each place"}; }

Option per_option() {
  return {.name = "--per",
          .value = "UNIT",
          .help = "Compare steps or whole runs; by default steps, if both runs have the same kind",
          .choices = {"step", "run"}};
}

Basis chosen_basis(const Invocation& invocation) {
  const std::string unit = invocation.value("--per");
  return unit == "step" ? Basis::kStep : unit == "run" ? Basis::kRun : Basis::kAutomatic;
}

Option by_option(std::string help, std::vector<std::string> choices) {
  return {.name = "--by", .value = "WHAT", .help = std::move(help), .choices = std::move(choices)};
}

}  // namespace gpuinject::analyze
