#include "analyze/analysis/steps/periodic_steps.h"

#include "analyze/analysis/steps/period.h"
#include "analyze/analysis/thresholds.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// What tells launches apart. Each is tried if those before it leave a doubt.
enum class Symbols : uint8_t { kNames, kConfigurations, kAfterHostWork };

// For each stack, whether it is inside a model's forward pass.
std::vector<bool> stacks_in_forward_pass(const Trace& trace) {
  std::vector<bool> inside;
  for (const StackNode& node : trace.stacks)
    inside.push_back((node.caller != kNone && inside[node.caller]) ||
                     trace.frames[node.frame].function.ends_with("forward"));
  return inside;
}

struct FoundLoop {
  BigVector<Interval> steps;
  bool exchanges = false;
  bool is_one_launch = false;
};

class LoopFinder {
 public:
  LoopFinder(const Trace& trace, const Process& process, const Waits& waits, Interval part)
      : trace_(trace),
        process_(process),
        waits_(waits),
        part_(part),
        in_forward_(stacks_in_forward_pass(trace)) {}

  FoundLoop find(const IntervalSet& set_up, Symbols symbols) const {
    const BigVector<Token> tokens = tokens_of(set_up, symbols);
    const Period period = find_period(tokens, symbol_count(symbols));
    const BigVector<Index>& cuts = period.cuts;
    if (cuts.empty()) return {};

    BigVector<Interval> steps;
    for (size_t index = 0; index < period.repetitions(); ++index) {
      const Time start = index > 0 ? steps.back().end : cuts[0] > 0 ? tokens[cuts[0] - 1].end : part_.start;
      steps.push_back({start, std::max(start, tokens[cuts[index + 1] - 1].end)});
    }
    return {std::move(steps), period.exchanges, cuts.back() - cuts.front() < 2 * period.repetitions()};
  }

  // A loop is a model's layers if a forward pass is under way from before it until after it.
  bool are_layers(Interval loop) const {
    bool before = false;
    for (const Call& call : process_.calls) {
      if (call.first_operation == kNone || call.stack_sample == kNone) continue;
      if (call.start < loop.start) {
        before = is_in_model(call);
      } else if (!before || !is_in_model(call) || call.start >= loop.end) {
        return before && is_in_model(call);
      }
    }
    return false;
  }

 private:
  bool is_in_model(const Call& call) const {
    return in_forward_[process_.stack_samples[call.stack_sample].stack];
  }

  Exchange place_of_exchange(const Call& call) const {
    if (call.stack_sample == kNone) return Exchange::kSomewhere;
    return is_in_model(call) ? Exchange::kInsideModel : Exchange::kOutsideModel;
  }

  uint32_t wait_symbol() const { return trace_.operation_names.size(); }

  size_t symbol_count(Symbols symbols) const {
    return wait_symbol() + 1 +
           (symbols == Symbols::kNames ? 0 : std::max<size_t>(trace_.configs.size(), wait_symbol()));
  }

  uint32_t symbol_of(const Operation& operation, Symbols symbols, bool after_host_work) const {
    if (symbols == Symbols::kConfigurations && operation.config != kNone)
      return wait_symbol() + 1 + operation.config;
    return operation.name + (symbols == Symbols::kAfterHostWork && after_host_work ? wait_symbol() + 1 : 0);
  }

  std::vector<int64_t> count_launches_by_name() const {
    std::vector<int64_t> launches(trace_.operation_names.size());
    std::vector<Index> last_calls(launches.size(), kNone);
    for (const Operation& operation : process_.operations)
      launches[operation.name] +=
          std::exchange(last_calls[operation.name], operation.call) != operation.call ? 1 : 0;
    return launches;
  }

  // A graph's branches start in any order, so its first operation cannot stand for a launch. The one that is
  // in the fewest launches is the least likely to be in another graph too.
  const Operation& telling_part(std::span<const Operation> work) const {
    if (work.size() == 1) return work.front();
    if (launches_by_name_.empty()) launches_by_name_ = count_launches_by_name();
    return *std::ranges::min_element(work, {}, [&](const Operation& one) {
      return std::tuple(launches_by_name_[one.name], one.name, one.config);
    });
  }

  BigVector<Token> tokens_of(const IntervalSet& set_up, Symbols symbols) const {
    BigVector<Token> tokens;
    OverlapCursor setting_up(set_up);
    bool after_polls = false;
    for (Index index = process_.first_call_from(part_.start);
         index < process_.calls.size() && process_.calls[index].start < part_.end; ++index) {
      const Call& call = process_.calls[index];
      const Wait* wait = waits_.find(index);
      const bool waits = wait != nullptr && wait->deliberate() && process_.threads[wait->thread].submits_work;
      if ((call.first_operation == kNone && !waits) || !process_.selection.contains(call.start)) continue;
      // Whether a wait takes polls, a blocking call or both depends on timing.
      const bool polls = waits && wait->kind == WaitKind::kPolling;
      if (std::exchange(after_polls, polls) && call.first_operation == kNone) {
        tokens.back().end = call.end;
        continue;
      }
      Token token{call.end, wait_symbol(), 1, waits ? place_of_exchange(call) : Exchange::kNone,
                  setting_up.overlap({call.start, call.start + 1}) > 0};
      if (call.first_operation != kNone) {
        const std::span<const Operation> work = process_.operations_of(call);
        const Operation& first = work.front();
        token.symbol = symbol_of(telling_part(work), symbols,
                                 tokens.empty() || call.start - tokens.back().end >= kShortestLikelyStep);
        token.stream = first.stream;
        token.weight = work.size();
        if (first.crosses_bus()) token.exchange = place_of_exchange(call);
      }
      tokens.push_back(token);
    }
    return tokens;
  }

  const Trace& trace_;
  const Process& process_;
  const Waits& waits_;
  Interval part_;
  std::vector<bool> in_forward_;
  mutable std::vector<int64_t> launches_by_name_;  // counted only where there are graphs
};

}  // namespace

IntervalSet time_loading_code(const Trace& trace, const Process& process) {
  IntervalSet time;
  Time last_load = -kForever;
  for (const Call& call : process.calls) {
    if (process.kind_of(call) != CallKind::kModuleLoad || !trace.name_of(process, call).loads_code())
      continue;
    if (call.start - last_load < kLongestPauseInSetUp) time.extend({last_load, call.end});
    last_load = call.end;
  }
  return time;
}

BigVector<Interval> periodic_steps(const Trace& trace, const Process& process, const Waits& waits,
                                   const IntervalSet& set_up, Interval part) {
  const LoopFinder finder(trace, process, waits, part);
  FoundLoop loop = finder.find(set_up, Symbols::kNames);
  // Loading may be what the loop does.
  if (loop.steps.empty() && set_up.overlap(part) > 0) loop = finder.find({}, Symbols::kNames);
  if (loop.steps.empty()) return {};
  const auto try_outer_loop = [&](Symbols symbols) {
    FoundLoop outer = finder.find(set_up, symbols);
    if (!outer.steps.empty() && share_of(std::ssize(loop.steps), std::ssize(outer.steps)) >= kSameLoop)
      loop = std::move(outer);
  };
  if (!loop.exchanges && trace.configs.size() > 1) try_outer_loop(Symbols::kConfigurations);
  if (loop.is_one_launch) try_outer_loop(Symbols::kAfterHostWork);
  if (finder.are_layers({loop.steps.front().start, loop.steps.back().end})) return {};
  return std::move(loop.steps);
}

}  // namespace gpuinject::analyze
