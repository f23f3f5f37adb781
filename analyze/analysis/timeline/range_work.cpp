#include "analyze/analysis/timeline/range_work.h"

namespace gpuinject::analyze {
namespace {

void add(WorkTotals& sum, const WorkTotals& part) {
  if (sum.operations == 0) sum.projection = part.projection;
  sum = {sum.operations + part.operations,
         sum.kernels + part.kernels,
         sum.gpu_time + part.gpu_time,
         {std::min(sum.projection.start, part.projection.start),
          std::max(sum.projection.end, part.projection.end)}};
}

// A thread's work with the totals of its blocks, of blocks of those, and so on. Ranges may nest and overlap
// without bound, and none has to go through all its work.
class LaunchedWork {
 public:
  LaunchedWork(const Process& process, const BigVector<Index>& launched)
      : process_(process), launched_(launched) {
    for (size_t count = launched.size() / kBlock; count > 0; count /= kBlock) {
      std::vector<WorkTotals> blocks(count);
      for (size_t index = 0; index < count * kBlock; ++index)
        add(blocks[index / kBlock], at(levels_.size(), index));
      levels_.push_back(std::move(blocks));
    }
  }

  // The first from `from` on that was issued at `time` or later. It is mostly near.
  size_t first_from(size_t from, Time time) const {
    const auto is_before = [&](Index operation) { return process_.operations[operation].issued < time; };
    size_t reach = 1;
    for (; from + reach <= launched_.size() && is_before(launched_[from + reach - 1]); reach *= 2)
      from += reach;
    const Index* last = launched_.begin() + std::min(from + reach - 1, launched_.size());
    return std::partition_point(launched_.begin() + from, last, is_before) - launched_.begin();
  }

  WorkTotals between(size_t first, size_t last) const {
    WorkTotals sum;
    for (size_t level = 0; first < last; ++level, first /= kBlock, last /= kBlock) {
      while (first < last && first % kBlock != 0) add(sum, at(level, first++));
      while (first < last && last % kBlock != 0) add(sum, at(level, --last));
    }
    return sum;
  }

 private:
  static constexpr size_t kBlock = 32;

  WorkTotals at(size_t level, size_t index) const {
    if (level > 0) return levels_[level - 1][index];
    const Operation& operation = process_.operations[launched_[index]];
    return {1, operation.is_kernel() ? 1 : 0, operation.duration(), operation.interval()};
  }

  const Process& process_;
  const BigVector<Index>& launched_;
  std::vector<std::vector<WorkTotals>> levels_;
};

}  // namespace

std::vector<BigVector<Index>> launched_by_thread(const Process& process) {
  std::vector<BigVector<Index>> launched(process.threads.size());
  for (Index index = 0; index < process.operations.size(); ++index) {
    const Operation& operation = process.operations[index];
    if (operation.selected && operation.call != kNone)
      launched[process.thread_of(process.calls[operation.call])].push_back(index);
  }
  return launched;
}

void for_each_range_work(const Process& process, const std::function<void(const RangeWork&)>& visit) {
  const std::vector<BigVector<Index>> launched = launched_by_thread(process);
  for (Index thread = 0; thread < process.threads.size(); ++thread) {
    const BigVector<Range>& ranges = process.threads[thread].ranges;
    if (ranges.empty()) continue;
    const LaunchedWork work(process, launched[thread]);
    size_t first = 0;
    for (Index index = 0; index < ranges.size(); ++index) {
      first = work.first_from(first, ranges[index].start);
      visit({work.between(first, work.first_from(first, ranges[index].end)), thread, index});
    }
  }
}

}  // namespace gpuinject::analyze
