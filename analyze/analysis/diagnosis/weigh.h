// From candidates to findings, so that one problem is one finding.
#pragma once

#include <vector>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/analysis/diagnosis/tracer_cost.h"

namespace gpuinject::analyze {

// Runs one cause on a process, and names what it finds.
std::optional<Candidate> candidate_of(const Cause& cause, const ProcessAnalysis& analysis);

// The candidates of one process that stand, with their savings.
std::vector<Candidate> weigh_candidates(const ProcessAnalysis& analysis, const TracerEffect& tracer);

// Drops the candidates that others explain.
void drop_symptoms(std::vector<Candidate>& candidates);

}  // namespace gpuinject::analyze
