#pragma once

#include "analyze/reports/cluster/digest.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

// `digest` holds at least one rank.
Report cluster_report(const Digest& digest);

}  // namespace gpuinject::analyze
