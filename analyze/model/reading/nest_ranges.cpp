#include "analyze/model/reading/nest_ranges.h"

#include <tuple>

namespace gpuinject::analyze {
namespace {

// Myers' skew-binary jumps, with which any enclosing range is a logarithmic number of steps away.
void add_shortcuts(Thread& thread) {
  BigVector<Index> depths;
  const auto depth = [&](Index index) { return index == kNone ? 0 : depths[index]; };
  const auto jump = [&](Index index) { return index == kNone ? kNone : thread.shortcuts[index]; };
  for (const Range& range : thread.ranges) {
    const Index near = jump(range.parent), far = jump(near);
    const bool even = depth(range.parent) - depth(near) == depth(near) - depth(far);
    thread.shortcuts.push_back(even ? far : range.parent);
    depths.push_back(depth(range.parent) + 1);
  }
}

}  // namespace

void nest_ranges(Thread& thread) {
  BigVector<Range>& ranges = thread.ranges;
  sort_nearly_sorted(ranges, [](const Range& left, const Range& right) {
    return std::tie(left.start, right.end, left.name) < std::tie(right.start, left.end, right.name);
  });
  Index depth = 0, deepest = 0;
  for (Index index = 0; index < ranges.size(); ++index) {
    Index parent = index == 0 ? kNone : index - 1;
    while (parent != kNone &&
           (ranges[parent].end < ranges[index].end || ranges[parent].end <= ranges[index].start)) {
      parent = ranges[parent].parent;
      --depth;
    }
    ranges[index].parent = parent;
    deepest = std::max(deepest, ++depth);
  }
  thread.shortcuts = {};
  if (deepest > kDeepestRange) add_shortcuts(thread);
}

}  // namespace gpuinject::analyze
