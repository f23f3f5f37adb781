#pragma once

#include <string>

#include "analyze/model/filter.h"
#include "analyze/reports/cluster/digest.h"

namespace gpuinject::analyze {

// Of this one file, which may be any kind of trace or a digest. If it cannot be read, or the filter matches
// nothing in it, the result lists it as left out.
Digest digest_of_file(const std::string& path, const Filter& filter);

}  // namespace gpuinject::analyze
