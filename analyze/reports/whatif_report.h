#pragma once

#include "analyze/diagnosis/scenario.h"
#include "analyze/output/report.h"

namespace gpuinject::analyze {

// With an empty scenario, it tries a few changes of its own.
Report whatif_report(const Trace& trace, const Timeline& timeline, const Scenario& scenario);

}  // namespace gpuinject::analyze
