// From suspects to findings, so that one problem is one finding.
#pragma once

#include <vector>

#include "analyze/diagnosis/cause.h"

namespace gpuinject::analyze {

// Runs one cause on a process, and names what it finds.
std::optional<Suspect> suspect_of(const Cause& cause, const Subject& subject);

// The suspects of one process that stand, with their savings.
std::vector<Suspect> weigh_suspects(const Subject& subject, Time tracer_cost);

// Drops the suspects that others explain.
void drop_symptoms(std::vector<Suspect>& suspects);

}  // namespace gpuinject::analyze
