#include "analyze/reports/kernel_groups.h"

#include <fmt/core.h>

#include <tuple>
#include <unordered_map>

namespace gpuinject::analyze {
namespace {

// For each GPU, the first one of the same model.
std::vector<Index> models_of(const Trace& trace) {
  const auto model = [&](Index gpu) {
    const schema::Device& device = trace.gpus[gpu].properties;
    return std::tie(device.name, device.multiprocessors, device.registers_per_sm, device.max_warps_per_sm);
  };
  std::vector<Index> models(trace.gpus.size());
  for (Index gpu = 0; gpu < models.size(); ++gpu) {
    while (model(models[gpu]) != model(gpu)) ++models[gpu];
  }
  return models;
}

template <class GroupOf>
void gather(const Process& process, GroupOf group_of) {
  Index last_call = kNone;
  Time launch = 0;
  for (const Operation& kernel : process.operations) {
    if (!kernel.is_kernel() || !kernel.selected) continue;
    KernelGroup& group = group_of(kernel);
    group.run.add(kernel.duration());
    if (kernel.call == kNone) continue;
    const Call& call = process.calls[kernel.call];
    if (std::exchange(last_call, kernel.call) != kernel.call)
      launch = call.duration() / std::ssize(process.operations_of(call));
    group.launch.add(launch);
    if (kernel.start >= call.end) group.queue.add(kernel.start - call.end);
  }
  for (const Operation& kernel : process.untimed) {
    if (kernel.is_kernel() && kernel.selected) group_of(kernel).run.add_untimed();
  }
}

std::vector<KernelGroup> ranked(const Trace& trace, std::vector<KernelGroup> groups) {
  std::erase_if(groups, [](const KernelGroup& group) { return group.run.totals().count == 0; });
  std::sort(groups.begin(), groups.end(), [&](const KernelGroup& left, const KernelGroup& right) {
    return std::tie(right.run.totals().total, trace.operation_names[left.name].name, left.config, left.gpu) <
           std::tie(left.run.totals().total, trace.operation_names[right.name].name, right.config, right.gpu);
  });
  return groups;
}

}  // namespace

std::vector<KernelGroup> kernels_by_name(const Trace& trace) {
  std::vector<KernelGroup> groups(trace.operation_names.size());
  for (Index name = 0; name < groups.size(); ++name) groups[name].name = name;
  for (const Process& process : trace.processes)
    gather(process, [&](const Operation& kernel) -> KernelGroup& { return groups[kernel.name]; });
  return ranked(trace, std::move(groups));
}

std::vector<KernelGroup> kernels_by_config(const Trace& trace) {
  const std::vector<Index> models = models_of(trace);
  std::vector<KernelGroup> groups;
  std::unordered_map<uint64_t, size_t> indexes;
  for (const Process& process : trace.processes) {
    gather(process, [&](const Operation& kernel) -> KernelGroup& {
      const Index model = models[process.streams[kernel.stream].gpu];
      const auto [found, added] = indexes.try_emplace(uint64_t{model} << 32 | kernel.config, groups.size());
      if (added) groups.push_back({kernel.name, kernel.config, model});
      return groups[found->second];
    });
  }
  return ranked(trace, std::move(groups));
}

Value shape_text(int64_t x, int64_t y, int64_t z) {
  if (x <= 0) return {};
  if (z > 1) return fmt::format("{}×{}×{}", x, y, z);
  return y > 1 ? fmt::format("{}×{}", x, y) : std::to_string(x);
}

}  // namespace gpuinject::analyze
