#include "analyze/analysis/timeline/counters.h"

#include "analyze/model/memory_space.h"

#include <map>
#include <queue>

namespace gpuinject::analyze {

void for_each_queue_depth(const Process& process, const std::function<void(int64_t, Time, int64_t)>& visit) {
  using Ending = std::pair<Time, int64_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings;
  std::map<int64_t, int64_t> depths;
  const auto end_until = [&](Time time) {
    for (; !endings.empty() && endings.top().first <= time; endings.pop()) {
      const auto [end, device] = endings.top();
      visit(device, end, --depths[device]);
    }
  };
  for (const Operation& operation : process.operations) {
    end_until(operation.issued);
    const int64_t device = process.streams[operation.stream].device;
    endings.emplace(std::max(operation.end, operation.issued), device);
    visit(device, operation.issued, ++depths[device]);
  }
  end_until(kForever);
}

void for_each_memory_level(const Process& process,
                           const std::function<void(const std::string&, Time, int64_t)>& visit) {
  std::map<std::string, int64_t> levels;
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
    const std::string space = space_name(space_of(*block));
    const int64_t bytes = std::max<int64_t>(block->bytes, 0);
    visit(space, allocation.time, levels[space] += allocation.is_free ? -bytes : bytes);
  }
}

}  // namespace gpuinject::analyze
