#include "analyze/cli/command_parts.h"
#include "analyze/model/completeness.h"
#include "analyze/render/exports.h"

namespace gpuinject::analyze {
namespace {

void write_page(const Invocation& invocation, const TraceFiles& files, OutputFile& output) {
  const Trace trace = open_trace(files, invocation.filter);
  print_messages(check_completeness(trace).warnings);
  output.write(render_page(trace));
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
          .run = writes(write_page)};
}

}  // namespace gpuinject::analyze
