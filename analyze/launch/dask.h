// Has the workers of a Dask cluster make the digests, through python/gpuinject/_dask.py.
#pragma once

#include <string>
#include <vector>

#include "analyze/reports/cluster/job_files.h"

namespace gpuinject::analyze {

// A Digester. Throws a UserError if the cluster cannot be used.
void digest_on_dask(const std::string& scheduler, const std::vector<std::string>& paths, const Filter& filter,
                    const TakeDigest& take);

}  // namespace gpuinject::analyze
