// A chain of elementwise kernels reads and writes the same large arrays again and again.
#include <fmt/core.h>

#include <map>
#include <set>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool is_one_operator(const KernelFacts& kernel) { return kernel.has(kOneOperator); }

class Fuser {
 public:
  explicit Fuser(const ProcessAnalysis& analysis) : work(analysis), analysis_(analysis) {}

  void add(Index index, const Operation& operation) {
    // A short kernel works on a statistic or a scalar, and neither joins a chain nor ends it.
    if (operation.duration() < kShortestArrayPass && !operation.crosses_bus()) return;
    // One compiled function does not reach into the next step.
    const BigVector<Step>& steps = analysis_.steps.all;
    for (; step_ < steps.size() && steps[step_].host.end <= operation.issued; ++step_) finish();
    std::vector<Index>& chain = chains_[operation.stream];
    const KernelFacts& facts = analysis_.facts.of(operation);
    if (!is_one_operator(facts) ||
        (!chain.empty() && analysis_.facts_of(chain[0]).has(kManyTensors) != facts.has(kManyTensors)))
      fuse(chain);
    if (is_one_operator(facts)) chain.push_back(index);
    if (chain.size() == kMostKernelsFused && !facts.has(kManyTensors)) fuse(chain);
  }

  void finish() {
    for (auto& [stream, chain] : chains_) fuse(chain);
    chains_.clear();
  }

  FasterWork work;
  int64_t chains = 0;

 private:
  // One kernel reads the inputs and writes the result, which the longest of the chain does already. Over
  // lists of tensors an operator takes several kernels, and a fused optimizer moves about a third of the
  // bytes.
  void fuse(std::vector<Index>& chain) {
    Time total = 0;
    Time longest = 0;
    std::set<Index> computing;
    for (const Index index : chain) {
      const Operation& kernel = analysis_.process.operations[index];
      total += kernel.duration();
      longest = std::max(longest, kernel.duration());
      if (!analysis_.facts.of(kernel).has(kOnlyMoves)) computing.insert(kernel.name);
    }
    // Copies, or one operator many times, are as likely to work on unrelated arrays.
    if (chain.size() >= kFewestKernelsFused && computing.size() >= 2) {
      const double factor =
          analysis_.facts_of(chain[0]).has(kManyTensors) ? kFusedOptimizerShare : share_of(longest, total);
      for (const Index index : chain) work.add(index, factor);
      // Their launches go as well, which counts where the faster kernels would uncover the host.
      for (const Index index : std::span(chain).subspan(1)) {
        const Operation& kernel = analysis_.process.operations[index];
        if (kernel.call == kNone || kernel.call == 0 || kernel.in_graph) continue;
        const Time gap = kernel.issued - analysis_.process.calls[kernel.call - 1].end;
        work.fix.edit_call(kernel.call, Edits::kNoCall | (gap < kLongHostGap ? Edits::kNoGapBefore : 0));
      }
      ++chains;
    }
    chain.clear();
  }

  const ProcessAnalysis& analysis_;
  size_t step_ = 0;
  std::map<Index, std::vector<Index>> chains_;  // by the streams of this step
};

std::optional<Candidate> find_unfused_kernels(const ProcessAnalysis& analysis) {
  if (!analysis.matters(analysis.time_of(is_one_operator))) return {};
  Fuser fuser(analysis);
  analysis.for_each_operation([&](Index index, const Operation& operation) { fuser.add(index, operation); });
  fuser.finish();
  FasterWork& work = fuser.work;
  if (work.empty()) return {};

  const bool in_optimizer = analysis.facts.of(work.example()).has(kManyTensors);
  Candidate candidate = work.candidate(
      {.title = fmt::format("Elementwise kernels in a row reread the same arrays{}",
                            analysis.per_step(work.count())),
       .evidence = fmt::format("{} in chains of about {} kernels, each a pass over memory", work.time_taken(),
                               work.count() / fuser.chains),
       .assumption = "each chain becomes one kernel, and its intermediate results are not needed",
       .reason = "chains of elementwise kernels pass over the same arrays again and again"},
      {in_optimizer ? "unfused_kernels.optimizer" : "", "unfused_kernels"});
  candidate.least_share = kLeastShareOfFusion;
  return candidate;
}

}  // namespace

Cause unfused_kernels_cause() {
  return {
      .name = "unfused_kernels", .in_process = find_unfused_kernels, .checks = "fusion", .needs_roles = true};
}

}  // namespace gpuinject::analyze
