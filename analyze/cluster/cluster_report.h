#pragma once

#include "analyze/cluster/digest.h"
#include "analyze/output/report.h"

namespace gpuinject::analyze {

// `digest` holds at least one rank.
Report cluster_report(const Digest& digest);

}  // namespace gpuinject::analyze
