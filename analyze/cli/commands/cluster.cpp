#include "analyze/cli/command_parts.h"
#include "analyze/launch/dask.h"
#include "analyze/reports/cluster/cluster_report.h"
#include "analyze/reports/cluster/job_files.h"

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
            const JobFiles files = list_job_files(invocation.trace);
            print_messages(files.notices);
            const std::string scheduler = invocation.value("--scheduler");
            const Digest digest = scheduler.empty() ? digest_job(files, invocation.filter)
                                                    : digest_job(files, invocation.filter,
                                                                 std::bind_front(digest_on_dask, scheduler));
            require_ranks(digest, invocation.trace);
            print_report(cluster_report(digest), invocation.output);
            return kExitDone;
          }};
}

}  // namespace gpuinject::analyze
