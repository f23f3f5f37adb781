#include "analyze/files/merge.h"

#include "analyze/cli/command.h"
#include "analyze/export/formats.h"
#include "analyze/files/scratch_database.h"

namespace gpuinject::analyze {
namespace {

void write_merged(const Invocation& /*invocation*/, const TraceFiles& files, OutputFile& output) {
  const auto scratch = std::make_shared<ScratchFile>();
  schema::Database merged = write_scratch_database(scratch);
  print_left_out(merge_traces(files, merged));
  output.write(*scratch);
}

}  // namespace

Command merge_command() {
  return {.name = "merge",
          .group = Group::kFiles,
          .summary = "Join the files of a run into one, for sqlite3 or pandas",
          .description =
              "All processes go on one clock, which starts at the earliest of theirs. The result is a trace "
              "like any other, and stands alone even in the folder of its run.",
          .examples = {"gpuanalyze trace.db merge -o all.db", "gpuanalyze ranks/ merge -o job.db"},
          .options = output_options(),
          .takes_format = false,
          .takes_filters = false,
          .run = [](const Invocation& invocation) { return write_output(invocation, write_merged); }};
}

}  // namespace gpuinject::analyze
