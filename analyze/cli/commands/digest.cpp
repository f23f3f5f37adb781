#include <filesystem>

#include "analyze/base/error.h"
#include "analyze/cli/command_parts.h"
#include "analyze/reports/cluster/digest_file.h"
#include "analyze/reports/cluster/job_files.h"
#include "analyze/reports/redaction/redaction.h"

namespace gpuinject::analyze {
namespace {

namespace fs = std::filesystem;

int run_digest(const Invocation& invocation) {
  OutputFile output(invocation.value("--output"), invocation.has("--force"));
  std::error_code ignored;
  const JobFiles files = fs::is_directory(invocation.trace, ignored)
                             ? list_job_files(invocation.trace)
                             : JobFiles{.paths = {fs::absolute(invocation.trace)}};
  for (const std::string& path : files.paths) {
    if (fs::equivalent(path, output.path(), ignored)) {
      throw UserError(output.path() + " is one of the files to read. Name another output.");
    }
  }
  print_messages(files.notices);
  const Digest digest = digest_job(files, invocation.filter);
  if (!invocation.has("--keep-going")) require_ranks(digest, invocation.trace);
  print_messages(digest.left_out, "left out: ");
  output.write(encode_digest(invocation.has("--redact") ? redacted(digest) : digest));
  output.commit();
  return kExitDone;
}

}  // namespace

Command digest_command() {
  std::vector<Option> options = output_options();
  options.push_back(
      {.name = "--keep-going", .help = "Even if nothing can be read, write a digest that says why"});
  return {
      .name = "digest",
      .group = Group::kFiles,
      .summary = "Reduce one file, or one folder, to the little that 'cluster' needs",
      .description =
          "A digest holds exact counts and totals, sketches of durations, budgets, findings and the times "
          "of collectives. Make one on each node and gather them in a folder, and the traces can stay where "
          "they are. Unlike other commands, this reads only the named file and not the rest of its run.",
      .examples = {"gpuanalyze /scratch/traces digest -o /shared/digests/node7.digest",
                   "gpuanalyze /shared/digests cluster"},
      .options = options,
      .takes_format = false,
      .run = run_digest};
}

}  // namespace gpuinject::analyze
