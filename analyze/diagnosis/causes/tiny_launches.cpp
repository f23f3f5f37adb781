// Kernels finish faster than the host issues them.
#include <fmt/core.h>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kShortestChain = 3;
// Where the host keeps ahead on the whole, a graph still closes the small gaps between kernels. That alone is
// no fault.
constexpr double kLeastShareWhenHostIsAhead = 0.1;
// A call this quick between two launches, such as the recording of an event, would become part of the graph.
constexpr Time kQuickCall = 20 * kMicrosecond;

// Launches of one thread with no wait and no host work between them, which one graph could replace.
struct Chain {
  std::vector<Index> calls;
  size_t calls_to_last_launch = 0;
  size_t launches = 0;
  Time end = -kForever;
};

class GraphMaker {
 public:
  explicit GraphMaker(const Subject& subject)
      : fix(subject.process),
        places(subject.places),
        subject_(subject),
        chains_(subject.process.threads.size()) {}

  void add(Index index, const Call& call) {
    const CallKind kind = subject_.process.kind_of(call);
    if (kind == CallKind::kGetter) return;
    Chain& chain = chains_[subject_.process.thread_of(call)];
    const bool launches = call.first_operation != kNone && kind != CallKind::kGraphLaunch;
    const Wait* wait = subject_.timeline.waits.find(index);
    const bool fits =
        (wait == nullptr || wait->kind == WaitKind::kFullQueue) && kind != CallKind::kGraphLaunch;
    if (!fits || call.start - chain.end >= kShortHostGap) close(chain);
    chain.end = std::max(chain.end, call.end);
    if (!fits || (chain.calls.empty() && !launches)) return;
    chain.calls.push_back(index);
    if (!launches) return;
    ++chain.launches;
    chain.calls_to_last_launch = chain.calls.size();
  }

  void finish() {
    for (Chain& chain : chains_) close(chain);
  }

  Change fix;
  PlaceTally places;
  Instances chains;
  int64_t launches = 0;
  Time gpu_time = 0;

 private:
  void close(Chain& chain) {
    if (chain.launches >= kShortestChain) make_graph(chain);
    chain.calls.clear();
    chain.launches = 0;
  }

  // The first launch stays, as the launch of the graph.
  void make_graph(const Chain& chain) {
    const Process& process = subject_.process;
    const Time start = process.calls[chain.calls[0]].start;
    Time previous_end = start;
    Time blocked = 0;
    for (size_t position = 0; position < chain.calls_to_last_launch; ++position) {
      const Index index = chain.calls[position];
      const Call& call = process.calls[index];
      const Time own_time = subject_.own_time(index);
      const bool absorbed = own_time < (call.first_operation != kNone ? kShortHostGap : kQuickCall);
      if (position > 0) fix.edit_call(index, Change::kNoGapBefore | (absorbed ? Change::kNoCall : 0));
      blocked += call.duration() - own_time;
      if (call.first_operation == kNone) continue;
      if (position > 0) fix.edit_operation(call.first_operation, Change::kPrompt);
      gpu_time += process.operations[call.first_operation].duration();
      places.add_call(process, index, call.end - std::exchange(previous_end, call.end));
    }
    launches += static_cast<int64_t>(chain.launches);
    chains.add({start, previous_end - blocked});
  }

  const Subject& subject_;
  std::vector<Chain> chains_;
};

}  // namespace

std::optional<Suspect> find_tiny_launches(const Subject& subject) {
  GraphMaker graphs(subject);
  subject.for_each_call([&](Index index, const Call& call) { graphs.add(index, call); });
  graphs.finish();
  if (graphs.launches == 0) return {};

  Finding finding = graphs.chains.finding(subject);
  finding.count = graphs.launches;
  finding.title = fmt::format("{} issued one by one{}", counted(graphs.launches, "launch", "launches"),
                              subject.per_step(graphs.launches));
  finding.evidence = fmt::format("{} on the host to issue, for {} of GPU work",
                                 format_duration(graphs.chains.total() / graphs.launches),
                                 format_duration(graphs.gpu_time / graphs.launches));
  finding.advice = "capture the step as a CUDA graph, fuse the kernels, or give each one more work";
  finding.assumption = "each run of launches becomes one graph, and the short host gaps between them go";
  finding.places = graphs.places.places();
  finding.verdict = Verdict::kLaunchBound;
  finding.reason = "its kernels finish faster than the host can launch them";
  return Suspect{
      .finding = std::move(finding),
      .fix = std::move(graphs.fix),
      .least_share = graphs.gpu_time > graphs.chains.total() ? kLeastShareWhenHostIsAhead : kSmallestShare};
}

}  // namespace gpuinject::analyze
