#include "analyze/cli/command.h"
#include "analyze/export/formats.h"
#include "analyze/html/page.h"
#include "analyze/trace/completeness.h"
#include "analyze/trace/load.h"

namespace gpuinject::analyze {
namespace {

void write(const Invocation& invocation, const TraceFiles& files, OutputFile& output) {
  const Trace trace = load_trace(files, invocation.filter);
  for (const std::string& warning : check_completeness(trace).warnings) print_message(warning);
  output.write(html::render_page(trace));
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .group = Group::kFiles,
          .summary = "Write a web page with the findings, a timeline and the tables",
          .description =
              "The page is one file that works offline and stays under 10 MB. In a long trace it merges "
              "short events, except "
              "around the findings; a filter brings back the detail elsewhere.",
          .examples = {"gpuanalyze trace.db report -o report.html",
                       "gpuanalyze trace.db report --range step/40 -o step.html"},
          .options = output_options(),
          .takes_format = false,
          .run = [](const Invocation& invocation) { return write_output(invocation, write); }};
}

}  // namespace gpuinject::analyze
