// Which ranks run the same collectives. Records do not name a communicator, so ranks are matched by the order
// of their collectives' names, and by how long those took from the first to the last.
#pragma once

#include <algorithm>
#include <vector>

#include "analyze/cluster/digest.h"

namespace gpuinject::analyze {

// Two or more ranks, and the checkpoints that they all have.
struct Cohort {
  std::vector<size_t> members;  // in Digest::ranks, in order
  int64_t stride = 1;
  size_t checkpoints = 0;

  const Checkpoint& checkpoint(const RankDigest& rank, size_t index) const {
    return rank.collectives.checkpoints[index * static_cast<size_t>(stride / rank.collectives.stride)];
  }
  // How much one of a checkpoint's totals grows from `first` to `last`.
  Time growth(const RankDigest& rank, Time Checkpoint::*total, size_t first, size_t last) const {
    return checkpoint(rank, last).*total - checkpoint(rank, first).*total;
  }
};

// The largest first.
std::vector<Cohort> find_cohorts(const std::vector<RankDigest>& ranks);

// The value that `quarters` fourths of them, rounded down, lie below. There must be one.
inline int64_t quartile(std::vector<int64_t> values, size_t quarters) {
  const auto place = values.begin() + static_cast<ptrdiff_t>(values.size() * quarters / 4);
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

// The upper one of two.
inline int64_t median(std::vector<int64_t> values) { return quartile(std::move(values), 2); }

}  // namespace gpuinject::analyze
