// What a slow step or request is compared with.
#pragma once

#include <span>
#include <vector>

#include "analyze/analysis/steps/steps.h"

namespace gpuinject::analyze {

struct Quartiles {
  Time lower = 0;
  Time median = 0;
  Time upper = 0;
  Time longest = 0;
};

// There must be an instance.
Quartiles quartiles_of(std::span<const Step> instances);

// Some of those just up to the median, spread over the run.
std::vector<Step> typical_of(std::span<const Step> instances);

}  // namespace gpuinject::analyze
