#include "analyze/model/reading/open_ranges.h"

#include <map>

#include "analyze/model/name_matching.h"
#include "analyze/model/reading/nest_ranges.h"

namespace gpuinject::analyze {
namespace {

// Fewer open ranges of one name may be a recursion that the program's end cut short.
constexpr size_t kFewestForgotten = 8;

using RangesByThread = std::map<Index, std::vector<Range*>>;

struct Namesakes {
  RangesByThread open;
  int64_t open_less_closed = 0;  // read only for those that are started and ended
};
using NamesakesByName = std::map<std::pair<std::string, schema::RangeKind>, Namesakes>;

NamesakesByName::key_type key_of(const RangeName& name) { return {without_counter(name.name), name.kind}; }

void subtract_closed(const Trace& trace, const Process& process, NamesakesByName& by_name) {
  std::vector<int64_t> closed(trace.range_names.size());
  for (const Thread& thread : process.threads) {
    for (const Range& range : thread.ranges) closed[range.name] += range.end != kForever ? 1 : 0;
  }
  for (Index name = 0; name < closed.size(); ++name) {
    const auto found = closed[name] > 0 ? by_name.find(key_of(trace.range_names[name])) : by_name.end();
    if (found != by_name.end()) found->second.open_less_closed -= closed[name];
  }
}

// When each thread was last seen.
std::vector<Time> last_signs(const Process& process) {
  std::vector<Time> last;
  for (const Thread& thread : process.threads) {
    Time& time = last.emplace_back(-kForever);
    for (const Range& range : thread.ranges)
      time = std::max(time, range.end == kForever ? range.start : range.end);
  }
  for (const Call& call : process.calls)
    last[process.thread_of(call)] = std::max(last[process.thread_of(call)], call.end);
  return last;
}

// A loop that forgets to close its range would have each round inside the one before, and where each round
// has a thread of its own, all would overlap. Gives the pushed ones among those that it takes for forgotten.
RangesByThread end_forgotten(Process& process, const NamesakesByName& by_name) {
  // This reads every call, and most traces with open ranges have only a few.
  const bool needs_last = process.info.complete && std::ranges::any_of(by_name, [](const auto& entry) {
                            return entry.second.open.size() >= kFewestForgotten;
                          });
  const std::vector<Time> last = needs_last ? last_signs(process) : std::vector<Time>();
  RangesByThread pushed;
  for (const auto& [key, namesakes] : by_name) {
    const bool are_pushed = key.second == schema::RangeKind::kPushPop;
    // Ranges that are started and ended overlap by design, and many may be under way when a program ends.
    if (!are_pushed && !(process.info.complete && namesakes.open_less_closed > 0)) continue;
    const bool by_many_threads = needs_last && namesakes.open.size() >= kFewestForgotten;
    for (const auto& [thread, ranges] : namesakes.open) {
      if (ranges.size() < kFewestForgotten && !by_many_threads) continue;
      for (size_t index = 1; index < ranges.size(); ++index) {
        ranges[index - 1]->end = ranges[index]->start;
        process.never_closed.insert(ranges[index]->name);
      }
      if (by_many_threads) ranges.back()->end = last[thread];
      if (are_pushed) pushed[thread].insert(pushed[thread].end(), ranges.begin(), ranges.end());
    }
  }
  return pushed;
}

// Of two pops that a loop forgets, the inner one comes no later than the outer.
void keep_inside_each_other(std::vector<Range*>& forgotten) {
  std::ranges::sort(forgotten);
  std::vector<Time> ends;
  for (Range* range : forgotten) {
    while (!ends.empty() && ends.back() <= range->start) ends.pop_back();
    if (!ends.empty()) range->end = std::min(range->end, ends.back());
    ends.push_back(range->end);
  }
}

}  // namespace

void close_open_ranges(const Trace& trace, Process& process) {
  RangesByThread open;
  NamesakesByName by_name;
  for (Index thread = 0; thread < process.threads.size(); ++thread) {
    for (Range& range : process.threads[thread].ranges) {
      if (range.end != kForever) continue;
      open[thread].push_back(&range);
      const RangeName& name = trace.range_names[range.name];
      if (process.info.complete) process.never_closed.insert(range.name);
      // A library that closes its ranges in a way that was not recorded would seem to own all that follows.
      if (process.info.complete && !name.domain.empty()) {
        range.end = range.start;
      } else if (name.kind <= schema::RangeKind::kStartEnd) {
        Namesakes& namesakes = by_name[key_of(name)];
        namesakes.open[thread].push_back(&range);
        ++namesakes.open_less_closed;
      }
    }
  }
  const auto is_started = [](const auto& entry) {
    return entry.first.second == schema::RangeKind::kStartEnd;
  };
  if (std::ranges::any_of(by_name, is_started)) subtract_closed(trace, process, by_name);
  for (auto& [thread, pushed] : end_forgotten(process, by_name)) keep_inside_each_other(pushed);
  for (const auto& [index, ranges] : open) {
    Thread& thread = process.threads[index];
    for (Range* range : ranges) {
      if (range->end == kForever) range->end = process.span.end;
      thread.open_ranges.push_back(range->interval());
    }
    const auto ends_early = [&](Interval range) { return range.end != process.span.end; };
    if (std::ranges::any_of(thread.open_ranges, ends_early)) nest_ranges(thread);
  }
}

}  // namespace gpuinject::analyze
