#pragma once

#include "analyze/analysis/diagnosis/diagnosis.h"

namespace gpuinject::analyze {

// Sets the verdict and its sentence from the findings and the steady budgets.
void decide_verdict(const Trace& trace, const Timeline& timeline, Diagnosis& diagnosis);

}  // namespace gpuinject::analyze
