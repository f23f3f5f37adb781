// An optimizer or an average updates its tensors one by one.
#include <fmt/core.h>

#include <map>
#include <set>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// A long run of the same few operators, on tensors of many sizes.
bool is_loop_over_tensors(const ProcessAnalysis& analysis, const std::vector<Index>& run) {
  if (run.size() < kFewestLaunchesInTensorLoop) return false;
  std::map<Index, std::set<int64_t>> sizes;
  for (const Index index : run) {
    const Operation& operation = analysis.process.operations[index];
    if (operation.is_kernel())
      sizes[operation.name].insert(analysis.trace.configs[operation.config].blocks());
  }
  const auto of_many_sizes = std::ranges::count_if(run, [&](Index index) {
    const auto found = sizes.find(analysis.process.operations[index].name);
    return found == sizes.end() || (*found->second.rbegin() >= kSpreadOfTensorSizes * *found->second.begin());
  });
  return !sizes.empty() && sizes.size() <= kMostOperatorsInTensorLoop && 2 * of_many_sizes > std::ssize(run);
}

std::optional<Candidate> find_per_tensor_loop(const ProcessAnalysis& analysis) {
  if (analysis.time_of([](const KernelFacts& kernel) { return kernel.has(kOneOperator); }) == 0) return {};
  const Process& process = analysis.process;
  Edits fix(process);
  PlaceTally places(analysis.places);
  Instances loops;
  int64_t launches = 0;
  bool in_optimizer = false;
  std::vector<Index> run;
  const auto close = [&] {
    if (is_loop_over_tensors(analysis, run)) {
      for (const Index index : run) {
        const Operation& operation = process.operations[index];
        places.add_call(process, operation.call, process.calls[operation.call].duration());
        // One kernel takes the place of many, and saves the start of each.
        if (++launches % kTensorsInOneLaunch == 0) continue;
        fix.edit_call(operation.call, Edits::kNoCall | (index == run[0] ? 0 : Edits::kNoGapBefore));
        fix.edit_operation(index, Edits::kPrompt);
        fix.scale_operation(index, std::max(1 - share_of(kGapInStream, operation.duration()), 0.0));
      }
      const Call& middle = process.calls[process.operations[run[run.size() / 2]].call];
      process.threads[process.thread_of(middle)].visit_ranges_at(middle.start, [&](const Range& range) {
        in_optimizer |= (analysis.facts.of_range(range.name) & kInOptimizer) != 0;
        return !in_optimizer;
      });
      loops.add({process.operations[run.front()].issued, process.operations[run.back()].issued});
    }
    run.clear();
  };
  analysis.for_each_operation([&](Index index, const Operation& operation) {
    const KernelFacts& facts = analysis.facts.of(operation);
    const bool fits = operation.call != kNone && !operation.in_graph &&
                      ((facts.has(kOneOperator) && !facts.has(kManyTensors)) ||
                       operation.direction == CopyDirection::kDtoD);
    const auto thread_of = [&](const Operation& one) { return process.thread_of(process.calls[one.call]); };
    if (!fits || (!run.empty() && thread_of(process.operations[run.back()]) != thread_of(operation))) close();
    if (fits) run.push_back(index);
  });
  close();
  // Building or copying a model looks the same, but happens once.
  if (loops.count() < static_cast<int64_t>(kFewestRepetitions)) return {};

  Finding finding = loops.finding(analysis);
  finding.count = launches;
  finding.places = places.places();
  in_optimizer |=
      !finding.places.empty() && (analysis.facts.of_stack(finding.places[0].stack) & kInOptimizer) != 0;
  finding.title =
      fmt::format("{} updates tensors one by one, in {}{}", in_optimizer ? "The optimizer" : "A loop",
                  counted(launches, "launch", "launches"), analysis.per_step(launches));
  finding.evidence = fmt::format("the same few kernels for each tensor: {} on the host",
                                 analysis.time_per_step(loops.total()));
  finding.advice =
      analysis.advice({in_optimizer ? "per_tensor_loop.optimizer" : "", "per_tensor_loop"}, finding.places);
  finding.assumption = "the tensors are independent of each other, and of one type";
  finding.verdict = Verdict::kLaunchBound;
  finding.reason = "the host launches a few kernels for every single tensor";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause per_tensor_loop_cause() {
  return {.name = "per_tensor_loop",
          .parent = "tiny_launches",
          .in_process = find_per_tensor_loop,
          .preference = kFixByGraph,
          .precedes = {"tiny_launches"}};
}

}  // namespace gpuinject::analyze
