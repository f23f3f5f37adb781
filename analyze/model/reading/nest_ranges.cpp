#include "analyze/model/reading/nest_ranges.h"

#include <map>
#include <tuple>

#include "analyze/model/name_matching.h"

namespace gpuinject::analyze {
namespace {

// Fewer open ranges of one name may be a recursion that the program's end cut short.
constexpr size_t kFewestForgotten = 8;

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

void close_open_ranges(const Trace& trace, Process& process) {
  for (Thread& thread : process.threads) {
    std::vector<Range*> open;
    std::map<std::string, std::vector<Range*>> pushed;
    for (Range& range : thread.ranges) {
      if (range.end != kForever) continue;
      open.push_back(&range);
      const RangeName& name = trace.range_names[range.name];
      // A library that closes its ranges in a way that was not recorded would seem to own all that follows.
      const bool holds_nothing = process.info.complete && !name.domain.empty();
      range.end = holds_nothing ? range.start : process.span.end;
      if (process.info.complete) process.never_closed.insert(range.name);
      if (!holds_nothing && name.kind == schema::RangeKind::kPushPop)
        pushed[without_counter(name.name)].push_back(&range);
    }
    // A loop that forgets its pop would have each round inside the one before.
    for (const auto& [name, namesakes] : pushed) {
      for (size_t index = 1; namesakes.size() >= kFewestForgotten && index < namesakes.size(); ++index) {
        namesakes[index - 1]->end = namesakes[index]->start;
        process.never_closed.insert(namesakes[index]->name);
      }
    }
    for (const Range* range : open) thread.open_ranges.push_back(range->interval());
    const auto ends_early = [&](Interval range) { return range.end != process.span.end; };
    if (std::ranges::any_of(thread.open_ranges, ends_early)) nest_ranges(thread);
  }
}

}  // namespace gpuinject::analyze
