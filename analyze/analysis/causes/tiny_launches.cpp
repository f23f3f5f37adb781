// Kernels finish faster than the host issues them.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// Launches of one thread with no wait and no host work between them, which one graph could replace.
struct Chain {
  std::vector<Index> calls;
  size_t calls_to_last_launch = 0;
  size_t launches = 0;
  Time end = -kForever;
};

class GraphMaker {
 public:
  explicit GraphMaker(const ProcessAnalysis& analysis)
      : fix(analysis.process),
        places(analysis.places),
        analysis_(analysis),
        chains_(analysis.process.threads.size()) {}

  void add(Index index, const Call& call) {
    const CallKind kind = analysis_.process.kind_of(call);
    if (kind == CallKind::kGetter) return;
    Chain& chain = chains_[analysis_.process.thread_of(call)];
    const bool launches = call.first_operation != kNone && kind != CallKind::kGraphLaunch;
    const Wait* wait = analysis_.timeline.waits.find(index);
    const bool fits =
        (wait == nullptr || wait->kind == WaitKind::kFullQueue) && kind != CallKind::kGraphLaunch;
    if (!fits || call.start - chain.end >= kLongHostGap) close(chain);
    chain.end = std::max(chain.end, call.end);
    if (!fits || (chain.calls.empty() && !launches)) return;
    chain.calls.push_back(index);
    if (!launches) return;
    ++chain.launches;
    chain.calls_to_last_launch = chain.calls.size();
  }

  void finish() {
    for (Chain& chain : chains_) close(chain);
    fix.remove_host_time(IntervalSet::union_of(std::move(parts_of_gaps_)));
  }

  Edits fix;
  PlaceTally places;
  Instances chains;
  int64_t launches = 0;
  int64_t kernels = 0;
  Time gpu_time = 0;
  Time host_excess = 0;

 private:
  void close(Chain& chain) {
    if (chain.launches >= kShortestChain) make_graph(chain);
    chain.calls.clear();
    chain.launches = 0;
  }

  // The first launch stays, as the launch of the graph.
  void make_graph(const Chain& chain) {
    const Process& process = analysis_.process;
    const Time start = process.calls[chain.calls[0]].start;
    Time previous_end = start;
    Time since_launch = 0;
    Time all = 0;
    for (size_t position = 0; position < chain.calls_to_last_launch; ++position) {
      const Index index = chain.calls[position];
      const Call& call = process.calls[index];
      const Time own_time = analysis_.own_time(index);
      const Time gap = call.start - previous_end;
      const bool absorbed = own_time < (call.first_operation != kNone ? kShortHostGap : kLongestCallInGraph);
      if (position > 0)
        fix.edit_call(index,
                      (gap <= kShortHostGap ? Edits::kNoGapBefore : 0) | (absorbed ? Edits::kNoCall : 0));
      if (gap > kShortHostGap)
        parts_of_gaps_.push_back({previous_end, previous_end + launching_part_of(gap)});
      previous_end = call.end;
      since_launch += launching_part_of(gap) + own_time;
      if (call.first_operation == kNone) continue;
      if (position > 0) fix.edit_operation(call.first_operation, Edits::kInGraph);
      all += since_launch;
      kernels += process.operations[call.first_operation].is_kernel() ? 1 : 0;
      add_launch(index, std::exchange(since_launch, 0), process.operations[call.first_operation].duration());
    }
    launches += static_cast<int64_t>(chain.launches);
    chains.add({start, start + all});
  }

  // A place is told by those of its launches that take the host longer than the GPU.
  void add_launch(Index call, Time on_host, Time on_gpu) {
    const Time excess = std::max<Time>(on_host - on_gpu, 0);
    gpu_time += on_gpu;
    host_excess += excess;
    places.with(excess > 0 ? figures_of(call, on_host, on_gpu, 1) : Figures())
        .add_call(analysis_.process, call, excess);
  }

  const ProcessAnalysis& analysis_;
  std::vector<Chain> chains_;
  BigVector<Interval> parts_of_gaps_;
};

std::optional<Candidate> find_tiny_launches(const ProcessAnalysis& analysis) {
  GraphMaker graphs(analysis);
  analysis.for_each_call([&](Index index, const Call& call) { graphs.add(index, call); });
  graphs.finish();
  if (graphs.launches == 0) return {};

  Finding finding = graphs.chains.finding(analysis);
  finding.count = graphs.launches;
  // The summary counts only kernels as launches, and would seem to contradict this.
  const bool has_many_others = 10 * graphs.kernels < 9 * graphs.launches;
  finding.title =
      fmt::format("{}{} issued one by one{}", counted(graphs.launches, "launch", "launches"),
                  has_many_others ? ", copies or memsets" : "", analysis.per_step(graphs.launches));
  finding.places = graphs.places.places();
  const auto [on_host, on_gpu, share] = graphs.places.typical(finding.places).values;
  const bool host_is_slower = analysis.matters(graphs.host_excess) && share > 0;
  finding.evidence =
      host_is_slower
          ? fmt::format("{} on the host to issue, for {} of GPU work{}",
                        format_duration(std::llround(on_host / share)),
                        format_duration(std::llround(on_gpu / share)),
                        share < 0.9 ? fmt::format(" ({} of the launches)", format_share(share)) : "")
          : fmt::format("{} of GPU work, and then a pause that a graph would not make",
                        format_duration(graphs.gpu_time / graphs.launches));
  finding.advice = analysis.advice_on_launches(finding.places);
  finding.assumption = "each run of launches becomes one graph, and the short host gaps between them go";
  finding.verdict = Verdict::kLaunchBound;
  finding.reason = !host_is_slower ? "the pauses between its short kernels add up"
                   : graphs.gpu_time < graphs.chains.total()
                       ? "its kernels finish faster than the host can launch them"
                       : "its short kernels finish faster than the host can launch them";
  return Candidate{
      .finding = std::move(finding),
      .fix = std::move(graphs.fix),
      .least_share = graphs.gpu_time > graphs.chains.total() ? kLeastShareWhenHostIsAhead : kSmallestShare};
}

}  // namespace

Cause tiny_launches_cause() {
  return {.name = "tiny_launches",
          .in_process = find_tiny_launches,
          .preference = kFixByGraph,
          .checks = "launches",
          .is_inner_loop = true};
}

}  // namespace gpuinject::analyze
