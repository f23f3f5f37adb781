#pragma once

#include "analyze/reports/compare/comparison.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

Report diff_report(const Comparison& comparison);

}  // namespace gpuinject::analyze
