#pragma once

#include "analyze/analysis/ranks/collectives.h"

namespace gpuinject::analyze {

// About 256 of a rank's collectives, chosen so that other ranks keep some of the same ones without being
// asked: of each name the first, the last, and those that follow round times of the clock. Two samples then
// overlap if the traces begin together, or end together, or if their clocks nearly agree.
Collectives sample_of(const Collectives& all);

}  // namespace gpuinject::analyze
