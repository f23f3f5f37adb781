// Has the workers of a Dask cluster make the digests, through python/gpuinject/_dask.py.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyze/cluster/digest.h"
#include "analyze/trace/filter.h"

namespace gpuinject::analyze {

using TakeDigest = std::function<void(Digest digest, const std::string& path)>;

// Calls `take` for each path in order. Throws a UserError if the cluster cannot be used.
void digest_on_dask(const std::string& scheduler, const std::vector<std::string>& paths, const Filter& filter,
                    const TakeDigest& take);

}  // namespace gpuinject::analyze
