#include "analyze/analysis/memory/levels.h"

#include <map>

#include "analyze/model/memory_space.h"

namespace gpuinject::analyze {

std::string Gauge::name() const {
  return space_name(space) + (kind == kTensors ? " tensors" : kind == kReserved ? " reserved" : "");
}

bool has_tensors(const Process& process) {
  return std::ranges::any_of(process.tensors,
                             [](const Tensor& tensor) { return tensor.address != kUnknown; });
}

void for_each_memory_level(const Process& process, const std::function<void(Gauge, Time, int64_t)>& visit) {
  std::map<int32_t, int64_t> levels;
  std::multimap<int64_t, const Allocation*> live;
  for (const Allocation& allocation : process.allocations) {
    const Allocation* block = &allocation;
    if (allocation.is_free) {
      // A free of what was allocated before tracing began lowers nothing.
      const auto found = live.find(allocation.address);
      if (found == live.end()) continue;
      block = found->second;
      live.erase(found);
    } else {
      live.emplace(allocation.address, block);
    }
    int64_t& level = levels[space_of(*block)];
    level = allocation.is_free ? level - std::clamp<int64_t>(block->bytes, 0, level)
                               : add_bytes(level, block->bytes);
    visit({space_of(*block)}, allocation.time, level);
  }
  std::map<int32_t, int64_t> reserved;
  for (const Tensor& tensor : process.tensors) {
    if (tensor.address == kUnknown) continue;
    const int32_t space = space_of(tensor);
    visit({space, Gauge::kTensors}, tensor.time, std::max<int64_t>(tensor.allocated_bytes, 0));
    if (std::exchange(reserved[space], tensor.reserved_bytes) != tensor.reserved_bytes)
      visit({space, Gauge::kReserved}, tensor.time, std::max<int64_t>(tensor.reserved_bytes, 0));
  }
}

}  // namespace gpuinject::analyze
