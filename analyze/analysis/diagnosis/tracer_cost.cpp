// The tracer times its own hooks, and trial calls that show how quick CUPTI is on this host. That is the unit
// of the rest: what CUPTI does for a launch or a copy cannot be timed apart from the driver's work, but takes
// about the same number of units on any host. docs/findings.md has the method.
#include "analyze/analysis/diagnosis/tracer_cost.h"

#include <array>
#include <cmath>
#include <set>

#include "analyze/base/statistics.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// A trace with no measurements gets these, which are from a server with an H200.
constexpr double kUsualUnitNs = 340;
constexpr double kUsualHooksNs = 450;
constexpr double kUsualRangeNs = 170;
// Nsight Systems has no hooks, and costs less for a call but more for a range and for cold caches.
// torch.profiler costs at least as much.
constexpr double kOtherToolsRangeNs = 700, kOtherToolsCalls = 0.6, kOtherToolsColdCaches = 6;

// A cost that is a share of a recorded time, within limits in units.
struct Share {
  double share, least, most;

  double of(double units) const { return std::clamp(share * units, least, most); }
};
constexpr Share kLaunch{0.35, 3, 12};
constexpr Share kPoll{0.55, 2.5, 4.5};
// Of the program's own time before a launch, beyond what leaves the caches warm. Its untraced getters, which
// still pass through CUPTI, come with that time too.
constexpr Share kColdCaches{0.25, 0, 18};
constexpr Time kWarmGap = 4 * kMicrosecond;
// In units.
constexpr double kCall = 1.5, kWait = 4, kSubmission = 5, kUntracedGraphLaunch = 24, kUntracedNode = 1.1;
// On the GPU, between two nodes of a graph.
constexpr Time kGraphNodeNs = 500;

// A core's speed changes with its neighbour's load, so the trials fall into groups, of which a median would
// take one. Those far above the quick ones were disturbed.
double usual_of(std::vector<double> trials) {
  const double most = 1.5 * nth_smallest(trials, trials.size() / 4);
  double sum = 0;
  for (const double trial : trials) sum += std::clamp(trial, 1.0, std::max(most, 1.0));
  return sum / static_cast<double>(trials.size());
}

class Costs {
 public:
  explicit Costs(const ProcessAnalysis& analysis) : is_ours_(analysis.process.info.source == "gpuinject") {
    const Process& process = analysis.process;
    std::vector<double> units;
    std::array<Mean, kKinds> hooks;
    std::set<Time> stretches;
    Mean nvtx;
    for (const TracerCost& cost : process.tracer_costs) {
      const double share = share_of(analysis.main_part.overlap(cost.time), cost.time.length());
      if (cost.kind == "callback") units.push_back(share_of(cost.total, cost.count));
      if (cost.kind == "hooks")
        hooks[static_cast<size_t>(cost.call)].total += share * static_cast<double>(cost.total);
      // A runtime call has hooks in the driver's call inside it too, so the calls are counted from their
      // records.
      if (cost.kind == "hooks" && share > 0 && stretches.insert(cost.time.start).second) {
        for (const Call& call : process.calls_in(cost.time))
          hooks[static_cast<size_t>(process.kind_of(call))].count += share * std::max<double>(call.polls, 1);
      }
      if (cost.kind == "nvtx") nvtx.add(cost, share);
    }
    unit_ = units.empty() ? kUsualUnitNs : usual_of(units);
    for (size_t kind = 0; kind < kKinds; ++kind) {
      const bool is_guessed = units.empty() && is_ours_ && kind <= static_cast<size_t>(CallKind::kPoll);
      hooks_[kind] = hooks[kind].value_or(is_guessed ? kUsualHooksNs : 0);
    }
    range_ = is_ours_ ? 2 * nvtx.value_or(kUsualRangeNs / 2) : kOtherToolsRangeNs;
  }

  double of_range() const { return range_; }
  double of_hooks(CallKind kind) const { return hooks_[static_cast<size_t>(kind)]; }

  // CUPTI's part. `time` is the call's own, and `nodes` are those of a graph that it launches.
  double of_call(CallKind kind, Time time = 0, Time gap = 0, size_t nodes = 0) const {
    const double units = static_cast<double>(time) / unit_;
    if (nodes > 0)
      return unit_ *
             std::max(units - kUntracedGraphLaunch - kUntracedNode * static_cast<double>(nodes), kSubmission);
    const double cold =
        kColdCaches.of(static_cast<double>(gap - kWarmGap) / unit_) * (is_ours_ ? 1 : kOtherToolsColdCaches);
    const double cost = kind <= CallKind::kGraphLaunch  ? kLaunch.of(units) + cold
                        : kind <= CallKind::kMemset     ? kSubmission
                        : kind <= CallKind::kDeviceSync ? kWait
                        : kind == CallKind::kPoll       ? kPoll.of(units)
                                                        : kCall;
    return unit_ * cost * (is_ours_ ? 1 : kOtherToolsCalls);
  }

 private:
  static constexpr size_t kKinds = static_cast<size_t>(CallKind::kOther) + 1;

  struct Mean {
    double total = 0;
    double count = 0;

    void add(const TracerCost& cost, double share) {
      total += share * static_cast<double>(cost.total);
      count += share * static_cast<double>(cost.count);
    }
    double value_or(double usual) const { return count > 0 ? total / count : usual; }
  };

  bool is_ours_;
  double unit_ = 0;
  double range_ = 0;
  std::array<double, kKinds> hooks_{};
};

// The replay has no place for ranges and getters, so their cost is spread over the calls that submit work.
double spread_over_submissions(const ProcessAnalysis& analysis, double cost) {
  int64_t submissions = 1;
  analysis.for_each_call(
      [&](Index, const Call& call) { submissions += call.first_operation != kNone ? 1 : 0; });
  return cost / static_cast<double>(submissions);
}

double cost_of_getters(const ProcessAnalysis& analysis, const Costs& costs) {
  int64_t getters = 0;
  for (const PackedRun& run : analysis.process.packed_runs) {
    if (analysis.process.sites[run.site].kind == CallKind::kGetter && analysis.main_part.contains(run.start))
      getters += run.count;
  }
  return static_cast<double>(getters) * costs.of_call(CallKind::kGetter);
}

double cost_of_ranges(const ProcessAnalysis& analysis, const Costs& costs) {
  int64_t ranges = 0;
  for (const Thread& thread : analysis.process.threads)
    ranges += std::ranges::count_if(
        thread.ranges, [&](const Range& range) { return analysis.main_part.contains(range.start); });
  return static_cast<double>(ranges) * costs.of_range();
}

}  // namespace

TracerEffect estimate_tracer_effect(const ProcessAnalysis& analysis) {
  const Process& process = analysis.process;
  const Costs costs(analysis);
  const double getters = cost_of_getters(analysis, costs);
  const double spread = spread_over_submissions(analysis, getters + cost_of_ranges(analysis, costs));
  Edits::Discounts discounts{BigVector<int32_t>(process.calls.size(), 0), kGraphNodeNs};
  std::vector<Time> previous_ends(process.threads.size(), kForever);
  double all = 0, graphs = 0, stacks = 0;
  analysis.for_each_call([&](Index index, const Call& call) {
    const CallKind kind = process.kind_of(call);
    const bool submits = call.first_operation != kNone;
    const Time time =
        kind == CallKind::kPoll ? call.duration() / std::max<Time>(call.polls, 1) : analysis.own_time(index);
    const Time gap = call.start - std::exchange(previous_ends[process.thread_of(call)], call.end);
    const Operation* first = submits ? &process.operations[call.first_operation] : nullptr;
    const bool is_graph = submits && first->in_graph;
    const bool by_nodes = is_graph && first->kind != OperationKind::kGraph && !first->is_estimated;
    const size_t nodes = by_nodes ? process.operations_of(call).size() : is_graph ? 1 : 0;
    const double cost =
        std::max<double>(call.polls, 1) * (costs.of_hooks(kind) + costs.of_call(kind, time, gap, nodes)) +
        (submits ? spread : 0);
    // All polls of a wait are one call to the replay.
    const Wait* wait = analysis.timeline.waits.find(index);
    int32_t& discount = discounts.calls[wait != nullptr ? wait->call : index];
    discount = static_cast<int32_t>(std::min<double>(discount + cost, INT32_MAX));
    all += cost;
    graphs += by_nodes && !process.samples_graphs ? cost : 0;
    stacks += submits && !process.stack_samples.empty() ? costs.of_hooks(kind) : 0;
  });

  TracerEffect effect{Edits(process)};
  effect.untraced.set_discounts(std::move(discounts));
  effect.untraced.remove_host_time(analysis.timeline.tracer);
  effect.cost = std::max<Time>(analysis.wall - analysis.replay.run(analysis.main_part, effect.untraced), 0);
  const auto [spared, setting] =
      std::max({std::pair(graphs, "--graphs sampled"), std::pair(getters, "--api default"),
                std::pair(stacks, "--stacks off")});
  if (process.info.source == "gpuinject" && spared > kWorthCheaperSetting * all)
    effect.cheaper_setting = setting;
  return effect;
}

}  // namespace gpuinject::analyze
