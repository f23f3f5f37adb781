#include <fmt/core.h>

#include "analyze/base/error.h"
#include "analyze/cli/command_parts.h"
#include "analyze/model/completeness.h"
#include "analyze/render/exports.h"
#include "analyze/reports/sql/run_database.h"

namespace gpuinject::analyze {
namespace {

struct ExportFormat {
  std::string name;  // after --to
  std::string summary;
  std::string extension;    // of an output that chooses this format without --to
  bool compresses = false;  // where the name of the output ends in .gz
  std::vector<Option> options;
  WriteOutput write;
};

void write_sqlite(const Invocation& invocation, const TraceFiles& files, OutputFile& output) {
  if (!invocation.filter.empty()) {
    throw UserError(
        "--to sqlite keeps every record, so it takes no filter. Filter the reports on its result.");
  }
  const auto scratch = std::make_shared<ScratchFile>();
  print_messages(export_database(files, scratch), "left out: ");
  output.write(*scratch);
}

Option folded_time_option() {
  return {.name = "--time",
          .value = "WHICH",
          .help = "With --to folded: the time to write (default: both, under a root each)",
          .choices = {"gpu", "stall", "both"}};
}

void write_folded(const Invocation& invocation, const TraceFiles& files, OutputFile& output) {
  const auto time =
      chosen<FoldedTime>(folded_time_option(), invocation, static_cast<size_t>(FoldedTime::kBoth));
  const Trace trace = open_trace(files, invocation.filter);
  print_messages(check_completeness(trace).warnings);
  render_folded(trace, time, output.sink());
}

void write_perfetto(const Invocation& invocation, const TraceFiles& files, OutputFile& output) {
  const Trace trace = open_trace(files, invocation.filter);
  print_messages(check_completeness(trace).warnings);
  const bool merge_polls = invocation.has("--merge-polls");
  if (!output.path().ends_with(".gz")) return render_perfetto(trace, merge_polls, output.sink());
  GzipSink packed(output.sink());
  render_perfetto(trace, merge_polls, [&](std::string_view text) { packed.write(text); });
  packed.write({}, true);
}

const std::vector<ExportFormat>& export_formats() {
  static const std::vector<ExportFormat> formats = {
      {.name = "sqlite",
       .summary = "our own format, with the tables that the analyzer computes",
       .extension = ".db",
       .write = write_sqlite},
      {.name = "folded",
       .summary = "GPU time and stall time by call stack, in nanoseconds, for flame-graph tools",
       .extension = ".folded",
       .options = {folded_time_option()},
       .write = write_folded},
      {.name = "chrome",
       .summary = "Trace Event JSON for Perfetto, gzipped if FILE ends in .gz",
       .extension = ".json",
       .compresses = true,
       .options = {{.name = "--merge-polls", .help = "For chrome: write a run of polls as one event"}},
       .write = write_perfetto}};
  return formats;
}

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

int run_export(const Invocation& invocation) {
  const ExportFormat& chosen = chosen_format(invocation);
  for (const ExportFormat& format : export_formats()) {
    for (const Option& option : format.options) {
      if (&format == &chosen || !invocation.has(option.name)) continue;
      throw UserError(fmt::format("{} applies only to --to {}", option.name, format.name));
    }
  }
  return writes(chosen.write)(invocation);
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
                  .run = run_export};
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
