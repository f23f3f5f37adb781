#include "analyze/sources/merge.h"

#include "analyze/base/scratch_database.h"
#include "analyze/cli/command_parts.h"

namespace gpuinject::analyze {
namespace {

void write_merged(const Invocation& /*invocation*/, const TraceFiles& files, OutputFile& output) {
  const auto scratch = std::make_shared<ScratchFile>();
  schema::Database merged = write_scratch_database(scratch);
  print_messages(merge_traces(files, merged), "left out: ");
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
          .run = writes(write_merged)};
}

}  // namespace gpuinject::analyze
