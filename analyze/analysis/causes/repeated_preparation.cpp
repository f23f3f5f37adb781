// The same sparse matrix is sorted or converted before each product with it.
#include <fmt/core.h>

#include <set>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool prepares(const KernelFacts& kernel) { return kernel.role == Role::kSort || kernel.has(kConvertsSparse); }

std::optional<Candidate> find_repeated_preparation(const ProcessAnalysis& analysis) {
  if (analysis.time_of(prepares) == 0 ||
      analysis.time_of([](const KernelFacts& kernel) { return kernel.has(kMultipliesSparse); }) == 0)
    return {};
  const Process& process = analysis.process;
  FasterWork work(analysis);
  int64_t count = 0;
  // For each stream, from the first kernel that prepares until the product.
  std::vector<std::vector<Index>> open(process.streams.size());
  std::set<Index> seen;
  analysis.for_each_operation([&](Index index, const Operation& operation) {
    const KernelFacts& facts = analysis.facts.of(operation);
    std::vector<Index>& preparation = open[operation.stream];
    if (facts.role >= Role::kProduct && facts.role <= Role::kAttention) return preparation.clear();
    if (!facts.has(kMultipliesSparse))
      return prepares(facts) || !preparation.empty() ? preparation.push_back(index) : void();
    while (!preparation.empty() && !prepares(analysis.facts_of(preparation.back()))) preparation.pop_back();
    // Another matrix has another size, and so another grid. Its first preparation has to stay.
    if (!preparation.empty() && !seen.insert(process.operations[preparation[0]].config).second) {
      for (const Index kernel : preparation) work.add(kernel, 0);
      work.remove_calls(process.operations[preparation[0]].call, process.operations[preparation.back()].call);
      ++count;
    }
    preparation.clear();
  });
  if (count < static_cast<int64_t>(std::max(kFewestRepetitions, seen.size()))) return {};

  Candidate candidate =
      work.candidate({.title = fmt::format("A sparse matrix is sorted or converted before each use, {}{}",
                                           counted(count, "time"), analysis.per_step(count)),
                      .evidence = fmt::format("{} in {}, on data of the same size each time",
                                              format_duration(work.total() / count),
                                              counted(work.count() / count, "kernel")),
                      .assumption = "the matrix keeps its pattern from one product to the next",
                      .reason = "it sorts or converts a sparse matrix again before each product"},
                     {"repeated_preparation"});
  candidate.finding.count = count;
  return candidate;
}

}  // namespace

Cause repeated_preparation_cause() {
  return {.name = "repeated_preparation",
          .in_process = find_repeated_preparation,
          .preference = kFixOfAlgorithm,
          .checks = "repeated sorts",
          .needs_roles = true};
}

}  // namespace gpuinject::analyze
