#include "analyze/export/formats.h"

#include "analyze/support/error.h"

namespace gpuinject::analyze {

ExportFormat sqlite_format();
ExportFormat folded_format();
ExportFormat chrome_format();

const std::vector<ExportFormat>& export_formats() {
  static const std::vector<ExportFormat> formats = {
      sqlite_format(),
      folded_format(),
      chrome_format(),
  };
  return formats;
}

std::vector<Option> output_options() {
  return {{.name = "--output",
           .value = "FILE",
           .help = "The file to write, or - for standard output",
           .short_name = "-o",
           .required = true},
          {.name = "--force", .help = "Replace FILE if it exists"}};
}

void print_left_out(const std::vector<std::string>& problems) {
  for (const std::string& problem : problems) print_message("left out: " + problem);
}

int write_output(const Invocation& invocation, WriteOutput write) {
  OutputFile output(invocation.value("--output"), invocation.has("--force"));
  const TraceFiles files = open_trace_files(invocation.trace);
  output.check_is_not_among(files);
  for (const std::string& notice : files.notices) print_message(notice);
  print_left_out(files.unreadable);
  try {
    write(invocation, files, output);
  } catch (const schema::DatabaseError& error) {
    throw UserError(describe_failure(invocation.trace, error));
  }
  output.commit();
  if (output.path() != "-") print_message("wrote " + output.path());
  return kExitDone;
}

}  // namespace gpuinject::analyze
