#pragma once

#include "analyze/analysis/diagnosis/process_analysis.h"

namespace gpuinject::analyze {

// For a GPU-bound run: sets `longest_kernel` and `checked`, so that no findings never passes for nothing to
// fix.
void add_outlook(const ProcessAnalysis& analysis, Diagnosis& diagnosis);

}  // namespace gpuinject::analyze
