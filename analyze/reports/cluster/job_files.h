// From the files of a job to the sum of their digests.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyze/model/filter.h"
#include "analyze/reports/cluster/digest.h"

namespace gpuinject::analyze {

struct JobFiles {
  std::vector<std::string> paths;  // absolute, so that other machines find them
  std::vector<std::string> unreadable;
  std::vector<std::string> notices;
};

// The files of the run that `path` belongs to, or the digests and then the traces in that folder.
// Nothing is imported or unpacked here, since that is the work to share out.
JobFiles list_job_files(const std::string& path);

using TakeDigest = std::function<void(Digest digest, const std::string& path)>;
// Calls `take` for each path in order, so that the sum is the same wherever the work is done.
using Digester =
    std::function<void(const std::vector<std::string>& paths, const Filter&, const TakeDigest& take)>;
void digest_on_threads(const std::vector<std::string>& paths, const Filter& filter, const TakeDigest& take);

Digest digest_job(const JobFiles& files, const Filter& filter, const Digester& digester = digest_on_threads);

// Throws a UserError that lists what was left out, if that is everything.
void require_ranks(const Digest& digest, const std::string& path);

}  // namespace gpuinject::analyze
