#include "analyze/model/trace.h"

#include <fmt/core.h>

namespace gpuinject::analyze {
namespace {

int64_t volume(int64_t x, int64_t y, int64_t z) {
  int64_t product = 0;
  if (x <= 0 || y <= 0 || z <= 0 || __builtin_mul_overflow(x, y, &product)) return 0;
  return __builtin_mul_overflow(product, z, &product) ? 0 : product;
}

}  // namespace

Index Thread::range_at(Time time) const {
  const Range* after = std::partition_point(ranges.begin(), ranges.end(),
                                            [time](const Range& range) { return range.start <= time; });
  Index index = after == ranges.begin() ? kNone : static_cast<Index>(after - ranges.begin() - 1);
  const auto has_ended = [&](Index range) { return range != kNone && ranges[range].end <= time; };
  while (has_ended(index))
    index = !shortcuts.empty() && has_ended(shortcuts[index]) ? shortcuts[index] : ranges[index].parent;
  return index;
}

std::span<const Operation> Process::operations_of(const Call& call) const {
  if (call.first_operation == kNone) return {};
  const Operation* first = &operations[call.first_operation];
  const Operation* last = first;
  while (last != operations.end() && last->call == first->call) ++last;
  return {first, last};
}

Index Process::first_call_from(Time time) const {
  return std::partition_point(calls.begin(), calls.end(),
                              [time](const Call& call) { return call.start < time; }) -
         calls.begin();
}

Index Process::first_operation_issued_from(Time time) const {
  const auto earlier = [time](const Operation& operation) { return operation.issued < time; };
  return std::partition_point(operations.begin(), operations.end(), earlier) - operations.begin();
}

std::string Process::label() const {
  return info.rank != kUnknown ? fmt::format("rank {}", info.rank) : fmt::format("pid {}", info.pid);
}

const Origin& Trace::origin(Index index) const {
  static const Origin kNoOrigin;
  return index == kNone ? kNoOrigin : origins[index];
}

int64_t Trace::multiprocessors_for(const Process& process, const Operation& operation) const {
  const Stream& stream = process.streams[operation.stream];
  return stream.multiprocessors > 0 ? stream.multiprocessors : gpus[stream.gpu].properties.multiprocessors;
}

double Trace::share_of_gpu(const Process& process, const Operation& operation) const {
  if (!operation.is_kernel()) return operation.kind == OperationKind::kGraph ? 1 : 0;
  if (name_of(operation).communicates) return 0;
  const int64_t multiprocessors = gpus[process.streams[operation.stream].gpu].properties.multiprocessors;
  const int64_t blocks =
      std::min(configs[operation.config].blocks(), multiprocessors_for(process, operation));
  if (blocks == 0 || multiprocessors <= 0 || blocks >= multiprocessors) return 1;
  return static_cast<double>(blocks) / static_cast<double>(multiprocessors);
}

int64_t KernelConfig::blocks() const { return volume(launch.grid_x, launch.grid_y, launch.grid_z); }

int64_t KernelConfig::threads_per_block() const {
  return volume(launch.block_x, launch.block_y, launch.block_z);
}

int64_t KernelConfig::shared_bytes() const {
  if (launch.static_shared_bytes < 0 && launch.dynamic_shared_bytes < 0) return kUnknown;
  return std::clamp<int64_t>(launch.static_shared_bytes, 0, INT32_MAX) +
         std::clamp<int64_t>(launch.dynamic_shared_bytes, 0, INT32_MAX);
}

}  // namespace gpuinject::analyze
