// What several commands share.
#pragma once

#include "analyze/cli/command.h"
#include "analyze/cli/output_file.h"
#include "analyze/reports/compare/comparison.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {

// These print what there is to say about the choice of files and about the clocks.
TraceFiles open_files(const std::string& path);
Trace open_trace(const TraceFiles& files, const Filter& filter = {});

using Action = std::function<int(const Invocation&)>;
// Loads the trace and prints the report that `make` gives.
Action prints(std::function<Report(const Run&, const Invocation&)> make);
// Opens the trace and the file that output_options() name, calls `write` and commits.
using WriteOutput = std::function<void(const Invocation&, const TraceFiles&, OutputFile&)>;
Action writes(WriteOutput write);

std::vector<Option> output_options();  // -o, --force and --redact
Option redact_option();
Option stacks_option();
Option per_option();
Basis chosen_basis(const Invocation& invocation);
// The first choice is the default.
Option by_option(std::string help, std::vector<std::string> choices);

// The enumerators of `Choice` are in the order of the option's choices.
template <class Choice>
Choice chosen(const Option& option, const Invocation& invocation, size_t otherwise = 0) {
  const std::string value = invocation.value(option.name, option.choices[otherwise]);
  return static_cast<Choice>(std::ranges::find(option.choices, value) - option.choices.begin());
}

}  // namespace gpuinject::analyze
