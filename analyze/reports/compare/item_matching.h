// Which kernels, calls and ranges of two runs are the same ones, even if a rebuild altered their names.
#pragma once

#include "analyze/reports/compare/run_profile.h"

namespace gpuinject::analyze {

using Named = std::map<std::string, const Item*>;

struct Match {
  ItemKind kind{};
  Named before;
  Named after;
};

std::vector<Match> match_items(const Profile& before, const Profile& after);

Item sum_of(const Named& items);

}  // namespace gpuinject::analyze
