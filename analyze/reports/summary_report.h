#pragma once

#include "analyze/diagnosis/diagnosis.h"
#include "analyze/output/report.h"

namespace gpuinject::analyze {

Report summary_report(const Trace& trace, const Timeline& timeline, const Diagnosis& diagnosis,
                      bool whole_stacks);

}  // namespace gpuinject::analyze
