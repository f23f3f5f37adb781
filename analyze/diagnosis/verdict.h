#pragma once

#include "analyze/diagnosis/diagnosis.h"

namespace gpuinject::analyze {

// Sets the verdict and its sentence from the findings and the steady budgets, which are those of `focus`.
void decide_verdict(const Trace& trace, const Timeline& timeline, const IntervalSet& focus,
                    Diagnosis& diagnosis);

}  // namespace gpuinject::analyze
