// Pairs the collectives of two ranks by their ends.
#pragma once

#include <vector>

#include "analyze/trace/collectives.h"

namespace gpuinject::analyze {

struct CollectivePair {
  Index ours = 0;
  Index theirs = 0;
  Time offset = 0;  // how far their clock is ahead of ours at this point
};

// A rank's collectives, ordered for searching by end.
class EndIndex {
 public:
  explicit EndIndex(const Collectives& collectives);

  const Collective& operator[](Index index) const { return (*collectives_)[index]; }
  const std::vector<Index>& by_end() const { return by_end_; }
  // Those of one name, by end.
  std::span<const Index> named(Index name) const;
  // Of those, the one that ends nearest to `time`, or kNone.
  Index nearest(Index name, Time time) const;
  // From the first end to the last. There must be one.
  Interval ends() const { return {(*this)[by_end_.front()].end, (*this)[by_end_.back()].end}; }

 private:
  const Collectives* collectives_;
  std::vector<Index> by_end_;
  std::vector<Index> by_name_;
};

// In time order. Empty if no offset between the clocks makes most of the collectives end together.
std::vector<CollectivePair> pair_collectives(const EndIndex& ours, const EndIndex& theirs);

}  // namespace gpuinject::analyze
