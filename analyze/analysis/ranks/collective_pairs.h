// Pairs the collectives of two ranks by their ends.
#pragma once

#include <vector>

#include "analyze/analysis/ranks/collectives.h"

namespace gpuinject::analyze {

struct CollectivePair {
  Index ours = 0;
  Index theirs = 0;
  Time offset = 0;  // how far their clock is ahead of ours at this point
};

// In time order. Empty if no offset between the clocks makes most of the collectives end together.
std::vector<CollectivePair> pair_collectives(const Collectives& ours, const Collectives& theirs);

}  // namespace gpuinject::analyze
