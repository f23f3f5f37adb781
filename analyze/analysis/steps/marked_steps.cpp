#include "analyze/analysis/steps/marked_steps.h"

#include <cstring>
#include <map>

namespace gpuinject::analyze {
namespace {

// "step 12" and "ProfilerStep#12" are occurrences of one range.
std::string without_counter(const std::string& name) {
  const size_t end = name.find_last_not_of("0123456789#_-:=/[]() ");
  const bool has_counter = name.find_first_of("0123456789", end + 1) != std::string::npos;
  return has_counter && end != std::string::npos ? name.substr(0, end + 1) : name;
}

bool sounds_like_step(const std::string& name) {
  const auto has = [&](const char* word) { return strcasestr(name.c_str(), word) != nullptr; };
  return (has("step") || has("iter") || has("batch")) && !has("optimizer") && !has("norm");
}

struct MarkedSteps {
  BigVector<Interval> ranges;
  size_t operations = 0;
  Time time = 0;
};

// Only the outer levels of ranges can be steps, which spares a pass over millions of operators.
bool is_outer(const Thread& thread, const Range& range) {
  constexpr int kDeepest = 3;
  int depth = 0;
  for (Index parent = range.parent; parent != kNone && depth <= kDeepest;
       parent = thread.ranges[parent].parent)
    ++depth;
  return depth <= kDeepest;
}

std::map<std::string, MarkedSteps> collect_ranges(const Trace& trace, const Process& process) {
  std::map<std::string, MarkedSteps> by_name;
  std::vector<MarkedSteps*> of_name;
  for (const RangeName& name : trace.range_names) {
    const bool by_user =
        name.kind <= schema::RangeKind::kStartEnd && name.name.find("::") == std::string::npos;
    of_name.push_back(by_user ? &by_name[without_counter(name.name)] : nullptr);
  }
  for (const Thread& thread : process.threads) {
    for (const Range& range : thread.ranges) {
      MarkedSteps* steps = of_name[range.name];
      if (steps == nullptr || !is_outer(thread, range) || !process.selection.contains(range.start)) continue;
      if (!steps->ranges.empty() && range.start < steps->ranges.back().end) continue;
      steps->ranges.push_back(range.interval());
      steps->time += range.duration();
      steps->operations +=
          process.first_operation_issued_from(range.end) - process.first_operation_issued_from(range.start);
    }
  }
  return by_name;
}

}  // namespace

// A range that holds most of the work each time round is a step, and more readily so if it is called one.
BigVector<Interval> marked_steps(const Trace& trace, const Process& process, std::string& name) {
  size_t operations = 0;
  for (const Operation& operation : process.operations)
    operations += process.selection.contains(operation.issued) ? 1 : 0;
  if (operations == 0) return {};
  const Time working =
      process.window.overlap({process.operations.front().issued, process.operations.back().end});
  std::map<std::string, MarkedSteps> by_name = collect_ranges(trace, process);
  MarkedSteps* best = nullptr;
  std::tuple<bool, size_t, size_t> best_rank;
  for (auto& [candidate, steps] : by_name) {
    const bool named = sounds_like_step(candidate);
    const bool holds_most = named ? 2 * steps.operations >= operations || 2 * steps.time >= working
                                  : 10 * steps.operations >= 9 * operations;
    const bool enough = holds_most && steps.ranges.size() >= (named ? 2 : 3);
    // Between an epoch and the steps in it, take the steps.
    const std::tuple rank(named, steps.operations * 5 / (operations + 1), steps.ranges.size());
    if (!enough || steps.operations == 0 || (best != nullptr && rank <= best_rank)) continue;
    best = &steps;
    best_rank = rank;
    name = candidate;
  }
  return best != nullptr ? std::move(best->ranges) : BigVector<Interval>();
}

}  // namespace gpuinject::analyze
