#include "analyze/analysis/timeline/range_work.h"

namespace gpuinject::analyze {

void for_each_range_work(const Process& process, const std::function<void(const RangeWork&)>& visit) {
  std::vector<BigVector<Index>> launched(process.threads.size());
  for (Index index = 0; index < process.operations.size(); ++index) {
    const Operation& operation = process.operations[index];
    if (operation.selected && operation.call != kNone)
      launched[process.thread_of(process.calls[operation.call])].push_back(index);
  }
  for (Index thread = 0; thread < process.threads.size(); ++thread) {
    const BigVector<Range>& ranges = process.threads[thread].ranges;
    const Index* first = launched[thread].begin();
    const Index* const last = launched[thread].end();
    for (Index index = 0; index < ranges.size(); ++index) {
      while (first != last && process.operations[*first].issued < ranges[index].start) ++first;
      RangeWork work{thread, index};
      for (const Index* next = first; next != last && process.operations[*next].issued < ranges[index].end;
           ++next) {
        const Operation& operation = process.operations[*next];
        if (work.operations++ == 0) work.projection = operation.interval();
        work.projection = {std::min(work.projection.start, operation.start),
                           std::max(work.projection.end, operation.end)};
        work.kernels += operation.is_kernel() ? 1 : 0;
        work.gpu_time += operation.duration();
      }
      visit(work);
    }
  }
}

}  // namespace gpuinject::analyze
