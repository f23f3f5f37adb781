// From the files of a job to the sum of their digests.
#pragma once

#include <string>
#include <vector>

#include "analyze/cluster/digest.h"
#include "analyze/trace/filter.h"

namespace gpuinject::analyze {

struct JobFiles {
  std::vector<std::string> paths;  // absolute, so that other machines find them
  std::vector<std::string> unreadable;
};

// The files of the run that `path` belongs to, or the digests and then the traces in that folder.
// Nothing is imported or unpacked here, since that is the work to share out.
JobFiles list_job_files(const std::string& path);

// On this machine's threads or, where `scheduler` is an address, on that Dask cluster. Files are added in
// their order either way, so the sum is the same.
Digest digest_job(const JobFiles& files, const Filter& filter, const std::string& scheduler);

// Throws a UserError that lists what was left out, if that is everything.
void require_ranks(const Digest& digest, const std::string& path);

}  // namespace gpuinject::analyze
