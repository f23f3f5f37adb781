#pragma once

#include "analyze/analysis/diagnosis/diagnosis.h"

namespace gpuinject::analyze {

// Sets the verdict and its sentence from the findings and the steady budgets, which are those of `main_part`.
void decide_verdict(const Trace& trace, const Timeline& timeline, const IntervalSet& main_part,
                    Diagnosis& diagnosis);

}  // namespace gpuinject::analyze
