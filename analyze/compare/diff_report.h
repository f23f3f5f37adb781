#pragma once

#include "analyze/compare/comparison.h"
#include "analyze/output/report.h"

namespace gpuinject::analyze {

Report diff_report(const Comparison& comparison);

}  // namespace gpuinject::analyze
