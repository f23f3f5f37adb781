#include "analyze/analysis/timeline/completions.h"

#include <tuple>

namespace gpuinject::analyze {

Completions::Completions(const Process& process) {
  entries_.reserve(process.operations.size());
  for (Index index = 0; index < process.operations.size(); ++index) {
    if (process.operations[index].uses_gpu()) entries_.push_back({process.operations[index].end, index});
  }
  sort_nearly_sorted(entries_, [](const Entry& left, const Entry& right) {
    return std::tie(left.end, left.operation) < std::tie(right.end, right.operation);
  });
}

size_t Completions::count_by(Time time) const {
  const auto ended = [time](const Entry& entry) { return entry.end <= time; };
  return std::partition_point(entries_.begin(), entries_.end(), ended) - entries_.begin();
}

Index Completions::last_by(Time time, Index limit) const {
  // If this many later operations came between, the one before them is not what anything was waiting for.
  constexpr size_t kLongestSearch = 256;
  const size_t count = count_by(time);
  for (size_t back = 1; back <= std::min(count, kLongestSearch); ++back) {
    if (entries_[count - back].operation < limit) return entries_[count - back].operation;
  }
  return kNone;
}

}  // namespace gpuinject::analyze
