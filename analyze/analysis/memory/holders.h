// Who holds memory at a moment: the lines and modules that allocated what is then live.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analyze/analysis/places/places.h"

namespace gpuinject::analyze {

struct Holding {
  int64_t bytes = 0;
  int64_t blocks = 0;
};

// The tensors on one GPU that are live just after a moment.
struct LiveTensors {
  std::map<Index, Holding> by_origin;  // kNone for those that have none
  int64_t allocated_bytes = 0;         // with those from before the recording began
  int64_t reserved_bytes = 0;
};

LiveTensors live_tensors(const Process& process, int32_t space, Time time);

// The user's line that made a tensor, or else its operator. The label is empty if neither is known.
Place place_of_tensor(const Places& places, Index origin);

// Whether a framework took this block for its cache. Its line then only made the cache grow, and may hold
// nothing.
bool is_for_cache(const Places& places, const Allocation& block);

// The places whose holdings on one GPU grew most during `time`, first, with the growth in bytes as their
// `time`, and as `count` the blocks that they gained. The first is of tensors, the second of the blocks that
// CUDA gave.
std::vector<Place> places_that_gain_tensors(const Places& places, const Process& process, int32_t space,
                                            Interval time);
std::vector<Place> places_that_gain_blocks(const Places& places, const Process& process, int32_t space,
                                           Interval time);

}  // namespace gpuinject::analyze
