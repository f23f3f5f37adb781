#include "analyze/cli/command.h"
#include "analyze/cluster/cluster_report.h"
#include "analyze/cluster/job.h"

namespace gpuinject::analyze {

Command cluster_command() {
  return {.name = "cluster",
          .group = Group::kAnswers,
          .summary = "The slow ranks and hosts of a large job, and the findings that its ranks share",
          .description =
              "TRACE is a folder of traces or of digests, or one file of a run. Each file is reduced to a "
              "digest and the digests are summed, so only a few files are in memory at a time. A file that "
              "cannot be read is listed, and the rest are analysed. Filters apply to each file alone.",
          .examples = {"gpuanalyze traces/ cluster", "gpuanalyze traces/ cluster --table ranks --format csv",
                       "gpuanalyze /shared/traces cluster --scheduler tcp://scheduler:8786"},
          .options = {{.name = "--scheduler",
                       .value = "ADDRESS",
                       .help = "Have this Dask cluster read the files; an address or a scheduler file"}},
          .run = [](const Invocation& invocation) {
            const Digest digest = digest_job(list_job_files(invocation.trace), invocation.filter,
                                             invocation.value("--scheduler"));
            require_ranks(digest, invocation.trace);
            print_report(cluster_report(digest), invocation.output);
            return kExitDone;
          }};
}

}  // namespace gpuinject::analyze
