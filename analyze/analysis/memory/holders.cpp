#include "analyze/analysis/memory/holders.h"

#include <unordered_map>

#include "analyze/model/memory_space.h"

namespace gpuinject::analyze {

LiveTensors live_tensors(const Process& process, int32_t space, Time time) {
  LiveTensors live;
  std::unordered_map<int64_t, const Tensor*> blocks;
  const Interval* hole = process.holes.begin();
  for (const Tensor& tensor : process.tensors) {
    if (tensor.time > time) break;
    if (tensor.address == kUnknown || space_of(tensor) != space) continue;
    // Any block may have been given back while nothing was recorded.
    for (; hole != process.holes.end() && hole->end <= tensor.time; ++hole) blocks.clear();
    if (tensor.bytes > 0) {
      blocks[tensor.address] = &tensor;
    } else {
      blocks.erase(tensor.address);
    }
    live.allocated_bytes = std::max<int64_t>(tensor.allocated_bytes, 0);
    live.reserved_bytes = std::max<int64_t>(tensor.reserved_bytes, 0);
  }
  for (const auto& [address, tensor] : blocks) {
    Holding& holding = live.by_origin[tensor->origin];
    holding = {add_bytes(holding.bytes, tensor->bytes), holding.blocks + 1};
  }
  return live;
}

Place place_of_tensor(const Places& places, Index origin) {
  const Origin& made = places.trace().origin(origin);
  Place place = places.is_placed(made) ? places.place_of(made.stack) : Place{.label = made.operator_name};
  if (!made.module.empty()) place.inside = made.folded_module;
  return place;
}

bool is_for_cache(const Places& places, const Allocation& block) {
  return places.facts().memory_cache() != nullptr && space_of(block) < kStaticSpace && !block.from_pool;
}

std::vector<Place> places_that_gain_tensors(const Places& places, const Process& process, int32_t space,
                                            Interval time) {
  struct Gain {
    Place place;
    Holding sum;
    int64_t largest = 0;
  };
  std::map<Index, Holding> change = live_tensors(process, space, time.end).by_origin;
  for (const auto& [origin, before] : live_tensors(process, space, time.start).by_origin)
    change[origin] = {change[origin].bytes - before.bytes, change[origin].blocks - before.blocks};
  std::map<std::string, Gain> gains;
  for (const auto& [origin, more] : change) {
    Place place = place_of_tensor(places, origin);
    Gain& gain = gains[place.label];
    gain.sum = {capped_sum(gain.sum.bytes, more.bytes), gain.sum.blocks + more.blocks};
    if (more.bytes <= gain.largest) continue;
    gain.largest = more.bytes;
    gain.place = std::move(place);
  }
  std::vector<Place> found;
  for (auto& [label, gain] : gains) {
    if (label.empty() || gain.sum.bytes <= 0) continue;
    gain.place.time = gain.sum.bytes;
    gain.place.count = std::max<int64_t>(gain.sum.blocks, 1);
    found.push_back(std::move(gain.place));
  }
  std::ranges::stable_sort(found, std::greater(), &Place::time);
  return found;
}

std::vector<Place> places_that_gain_blocks(const Places& places, const Process& process, int32_t space,
                                           Interval time) {
  std::map<int64_t, const Allocation*> kept;
  for (const Allocation& block : process.allocations) {
    if (block.is_free) {
      // A block that the next step frees is no growth, so frees count until the work ends.
      if (block.time <= std::max(time.end, process.operations.back().issued)) kept.erase(block.address);
    } else if (time.contains(block.time) && space_of(block) == space && !is_for_cache(places, block)) {
      kept[block.address] = &block;
    }
  }
  PlaceTally tally(places);
  for (const auto& [address, block] : kept) {
    if (block->call != kNone)
      tally.add_call(process, block->call, std::clamp<int64_t>(block->bytes, 0, kForever / std::ssize(kept)));
  }
  return tally.places();
}

}  // namespace gpuinject::analyze
