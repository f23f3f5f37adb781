// Spreads intervals over the rows of a drawing, so that none hides another.
#pragma once

#include <algorithm>
#include <vector>

#include "analyze/base/intervals.h"

namespace gpuinject::analyze {

// No two intervals of a lane overlap, unless all `most` lanes are taken: then the last one gets it.
class Lanes {
 public:
  size_t place(Interval interval, size_t most) {
    size_t lane = 0;
    while (lane < ends_.size() && lane + 1 < most && ends_[lane] > interval.start) ++lane;
    if (lane == ends_.size()) ends_.push_back(interval.end);
    ends_[lane] = std::max(ends_[lane], interval.end);
    return lane;
  }

 private:
  std::vector<Time> ends_;
};

// Intervals of a lane may also lie inside one another. They must come by start, the outer one first.
class NestingLanes {
 public:
  size_t place(Interval interval, size_t most) {
    for (size_t lane = 0;; ++lane) {
      if (lane == open_ends_.size()) open_ends_.emplace_back();
      std::vector<Time>& open = open_ends_[lane];
      while (!open.empty() && open.back() <= interval.start) open.pop_back();
      if (!open.empty() && open.back() < interval.end && lane + 1 < most) continue;
      open.push_back(interval.end);
      return lane;
    }
  }

 private:
  std::vector<std::vector<Time>> open_ends_;
};

}  // namespace gpuinject::analyze
