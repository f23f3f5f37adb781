#include "analyze/timeline/steps.h"

#include <cstring>
#include <map>

#include "analyze/timeline/period.h"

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
      steps->operations +=
          process.first_operation_issued_from(range.end) - process.first_operation_issued_from(range.start);
    }
  }
  return by_name;
}

// A range that holds most of the work each time round is a step, and more readily so if it is called one.
BigVector<Interval> marked_steps(const Trace& trace, const Process& process, std::string& name) {
  size_t operations = 0;
  for (const Operation& operation : process.operations)
    operations += process.selection.contains(operation.issued) ? 1 : 0;
  std::map<std::string, MarkedSteps> by_name = collect_ranges(trace, process);
  MarkedSteps* best = nullptr;
  std::tuple<bool, size_t, size_t> best_rank;
  for (auto& [candidate, steps] : by_name) {
    const bool named = sounds_like_step(candidate);
    const bool enough =
        steps.ranges.size() >= (named ? 2 : 3) && steps.operations * 10 >= operations * (named ? 5 : 9);
    // Between an epoch and the steps in it, take the steps.
    const std::tuple rank(named, steps.operations * 5 / (operations + 1), steps.ranges.size());
    if (!enough || steps.operations == 0 || (best != nullptr && rank <= best_rank)) continue;
    best = &steps;
    best_rank = rank;
    name = candidate;
  }
  return best != nullptr ? std::move(best->ranges) : BigVector<Interval>();
}

// With `mark_host_work`, a launch that follows host work is another symbol than the same launch without.
BigVector<Token> tokens_of(const Trace& trace, const Process& process, const ProcessTimeline& timeline,
                           bool mark_host_work) {
  BigVector<Token> tokens;
 int64_t weight = 0;
 const auto wait_symbol = static_cast<uint32_t>(trace.operation_names.size());
  for (Index index = 0; index < process.calls.size(); ++index) {
    const Call& call = process.calls[index];
    const Wait* wait = timeline.waits.find(index);
    const bool waits = wait != nullptr && wait->deliberate() && process.threads[wait->thread].submits_work;
    if ((call.first_operation == kNone && !waits) || !process.selection.contains(call.start)) continue;
    if (call.first_operation != kNone) {
      const bool marked =
          mark_host_work && (tokens.empty() || call.start - tokens.back().end >= kMillisecond);
      tokens.push_back(
          {call.end, process.operations[call.first_operation].name + (marked ? wait_symbol + 1 : 0), waits, weight});
 weight += std::ssize(process.operations_of(call));
    } else if (!tokens.empty() && tokens.back().symbol == wait_symbol) {
      // Whether a wait takes polls, a blocking call or both depends on timing.
      tokens.back().end = call.end;
    } else {
      tokens.push_back({call.end, wait_symbol, true, weight++});
    }
  }
  return tokens;
}

// A step begins when the last call of the one before it has returned, so that it holds the host work that
// prepares its first launch.
BigVector<Interval> periodic_steps(const Trace& trace, const Process& process,
                                   const ProcessTimeline& timeline) {
  BigVector<Token> tokens = tokens_of(trace, process, timeline, false);
  BigVector<Index> cuts = find_period(tokens);
  // One kernel over and over has a period of one, unless host work divides it into groups.
  if (!cuts.empty() && cuts.back() - cuts.front() < 2 * (cuts.size() - 1)) {
    tokens = tokens_of(trace, process, timeline, true);
    if (BigVector<Index> grouped = find_period(tokens); !grouped.empty()) cuts = std::move(grouped);
  }
  BigVector<Interval> steps;
  for (size_t index = 0; index + 1 < cuts.size(); ++index) {
    const Time start = index > 0     ? steps.back().end
                       : cuts[0] > 0 ? tokens[cuts[0] - 1].end
                                     : process.window.hull().start;
    steps.push_back({start, std::max(start, tokens[cuts[index + 1] - 1].end)});
  }
  return steps;
}

Time median_duration(std::span<const Step> steps) {
  BigVector<Time> durations;
  for (const Step& step : steps) durations.push_back(step.time.length());
  std::nth_element(durations.begin(), durations.begin() + durations.size() / 2, durations.end());
  return durations[durations.size() / 2];
}

// Warm-up is the slow steps at the start. A quick one among them, as when a compiler runs in the first and in
// the third, does not end it.
size_t count_warm_up(const BigVector<Step>& steps) {
  constexpr size_t kQuickStepsThatEndIt = 2;
  const Time typical = median_duration({steps.begin() + steps.size() / 2, steps.end()});
  size_t warm_up = 0;
  for (size_t index = 0;
       index < std::max<size_t>(steps.size() / 3, 1) && index < warm_up + kQuickStepsThatEndIt; ++index) {
    if (steps[index].time.length() > typical + typical / 2) warm_up = index + 1;
  }
  return warm_up;
}

}  // namespace

Steps find_steps(const Trace& trace, const Process& process, const ProcessTimeline& timeline) {
  Steps steps;
  BigVector<Interval> host = marked_steps(trace, process, steps.range_name);
  if (host.empty()) host = periodic_steps(trace, process, timeline);
  if (host.empty()) return steps;
  Index next = process.first_operation_issued_from(host[0].start);
  Time done = next > 0 ? process.operations[next - 1].end : -kForever;
  for (const Interval interval : host) {
    const Time start = std::max(done, interval.start);
    done = std::max(start, interval.end);
    for (; next < process.operations.size() && process.operations[next].issued < interval.end; ++next) {
      if (process.operations[next].issued >= interval.start)
        done = std::max(done, process.operations[next].end);
    }
    steps.all.push_back({interval, {start, done}});
  }
  steps.warm_up = count_warm_up(steps.all);
  steps.median = median_duration(steps.steady());
  return steps;
}

}  // namespace gpuinject::analyze
