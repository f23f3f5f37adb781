#include "analyze/analysis/diagnosis/tracer_cost.h"

namespace gpuinject::analyze {
namespace {

// Nanoseconds that tracing adds, as measured on an H100 with CUPTI 13. docs/findings.md has the method.
struct Costs {
  Time launch;
  Time eager_launch;  // from PyTorch, whose many getters all pass through CUPTI
  Time copy;
  Time other_call;
  Time graph_node;
  Time range;
};

constexpr Costs kOurCosts = {1200, 5200, 2000, 150, 260, 170};
// Nsight Systems'. torch.profiler costs at least as much.
constexpr Costs kOtherToolsCosts = {1000, 10700, 1700, 150, 260, 700};

bool is_eager_pytorch(const Trace& trace) {
  return std::any_of(
      trace.operation_names.begin(), trace.operation_names.end(),
      [](const OperationName& name) { return name.name.find("at::native") != std::string::npos; });
}

}  // namespace

Time estimate_tracer_cost(const ProcessAnalysis& analysis) {
  const Process& process = analysis.process;
  const Costs& costs = process.info.source == "gpuinject" ? kOurCosts : kOtherToolsCosts;
  size_t ranges = 0;
  for (const Thread& thread : process.threads) ranges += thread.ranges.size();
  Edits::Discounts discounts{.graph_node = costs.graph_node};
  discounts.calls.fill(costs.other_call);
  discounts.calls[static_cast<size_t>(CallKind::kCopy)] = costs.copy;
  // The replay has no place for ranges, so their cost is spread over the launches.
  discounts.calls[static_cast<size_t>(CallKind::kLaunch)] =
      (is_eager_pytorch(analysis.trace) ? costs.eager_launch : costs.launch) +
      costs.range * static_cast<Time>(ranges) / static_cast<Time>(process.operations.size() + 1);
  Edits untraced(process);
  untraced.set_discounts(discounts);
  untraced.remove_host_time(analysis.timeline.tracer);
  return std::max<Time>(analysis.wall - analysis.replay.run(analysis.main_part, untraced), 0);
}

}  // namespace gpuinject::analyze
