#include "analyze/reports/cluster/digest_windows.h"

#include <algorithm>
#include <tuple>

#include "analyze/base/statistics.h"

namespace gpuinject::analyze {
namespace {

bool is_later_window(const RankDigest& first, const RankDigest& next) {
  return first.run_id.empty() && next.run_id.empty() && first.pid > 0 &&
         std::tie(first.rank, first.host, first.pid) == std::tie(next.rank, next.host, next.pid) &&
         first.span > 0 && next.start_unix_ns - first.start_unix_ns >= first.span;
}

void append_collectives(CollectiveDigest& sum, CollectiveDigest next, Time offset) {
  sum.count = capped_sum(sum.count, next.count);
  sum.total = capped_sum(sum.total, next.total);
  sum.samples.resize(std::max(sum.samples.size(), next.samples.size()));
  for (size_t gpu = 0; gpu < next.samples.size(); ++gpu) {
    const RunningTotals before = sum.samples[gpu].empty() ? RunningTotals() : sum.samples[gpu].back().so_far;
    for (Collective& collective : next.samples[gpu]) {
      collective.start = capped_sum(collective.start, offset);
      collective.end = capped_sum(collective.end, offset);
      for (Time RunningTotals::*total :
           {&RunningTotals::in_collectives, &RunningTotals::exposed, &RunningTotals::other_work})
        collective.so_far.*total = capped_sum(collective.so_far.*total, before.*total);
      sum.samples[gpu].push_back(collective);
    }
  }
}

void add_findings_of_window(std::vector<FindingDigest>& sum, const std::vector<FindingDigest>& next) {
  for (const FindingDigest& finding : next) {
    const auto same = std::ranges::find(sum, finding.cause, &FindingDigest::cause);
    if (same == sum.end()) {
      sum.push_back(finding);
      continue;
    }
    same->count = capped_sum(same->count, finding.count);
    same->concerned = capped_sum(same->concerned, finding.concerned);
    if (finding.saving != kUnknown)
      same->saving = capped_sum(std::max<Time>(same->saving, 0), finding.saving);
  }
}

// What cannot be summed, such as the verdict, is that of the first window with GPU work.
void add_window(RankDigest& sum, RankDigest next) {
  const Time offset = next.start_unix_ns - sum.start_unix_ns;
  if (sum.operations == 0) {
    std::tie(sum.verdict, sum.step_median, sum.operation_names, sum.gpus) =
        std::tie(next.verdict, next.step_median, next.operation_names, next.gpus);
  }
  for (Time Budgets::*part :
       {&Budgets::wall, &Budgets::gpu_busy, &Budgets::gpu_idle, &Budgets::gpu_unrecorded, &Budgets::launching,
        &Budgets::waiting, &Budgets::other_calls, &Budgets::outside_cuda, &Budgets::host_unrecorded})
    sum.budgets.*part = capped_sum(sum.budgets.*part, next.budgets.*part);
  sum.span = capped_sum(offset, next.span);
  sum.complete &= next.complete;
  sum.operations = capped_sum(sum.operations, next.operations);
  sum.steps = capped_sum(sum.steps, next.steps);
  sum.warnings.insert(sum.warnings.end(), next.warnings.begin(), next.warnings.end());
  add_findings_of_window(sum.findings, next.findings);
  append_collectives(sum.collectives, std::move(next.collectives), offset);
}

}  // namespace

void join_windows_of_ranks(std::vector<RankDigest>& ranks) {
  for (RankDigest& rank : std::exchange(ranks, {})) {
    if (!ranks.empty() && is_later_window(ranks.back(), rank)) {
      add_window(ranks.back(), std::move(rank));
    } else {
      ranks.push_back(std::move(rank));
    }
  }
}

}  // namespace gpuinject::analyze
