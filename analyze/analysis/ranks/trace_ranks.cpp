#include "analyze/analysis/ranks/trace_ranks.h"

#include <fmt/core.h>

#include "analyze/base/safe_text.h"

namespace gpuinject::analyze {
namespace {

std::vector<Rank> ranks_of(const Trace& trace) {
  std::vector<Rank> ranks;
  for (Index index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    std::vector<bool> used(process.streams.size());
    for (const Operation& operation : process.operations) used[operation.stream] = true;
    std::map<int64_t, Index> gpus;
    for (Index stream = 0; stream < used.size(); ++stream) {
      if (used[stream]) gpus[process.streams[stream].device] = process.streams[stream].gpu;
    }
    for (const auto& [device, gpu] : gpus) {
      ranks.push_back({index, gpu, device,
                       gpus.size() > 1 ? fmt::format("{} GPU {}", process.label(), device) : process.label(),
                       trace.origin_unix_ns - process.clock_shift});
    }
  }
  return ranks;
}

Collectives collectives_of(const Trace& trace, const Rank& rank, const IntervalSet* main_part) {
  const Process& process = trace.processes[rank.process];
  const auto communicates = [&](const Operation& operation) { return trace.name_of(operation).communicates; };
  if (std::ranges::none_of(process.operations, communicates)) return {};
  // Ranks keep the pace of all their work, so a choice of kernels can only narrow the collectives.
  const bool narrowed = std::ranges::any_of(
      process.operations, [&](const Operation& one) { return one.selected && communicates(one); });
  const auto counts = [&](const Operation& operation) {
    const bool by_name = trace.filter.kernel.empty() || (narrowed && communicates(operation));
    return process.streams[operation.stream].device == rank.device &&
           (by_name ? operation.selected : process.selection.contains(operation.issued));
  };
  BigVector<Interval> kernels;
  std::vector<const Operation*> work;
  for (const Operation& operation : process.operations) {
    if (!counts(operation)) continue;
    work.push_back(&operation);
    if (operation.is_kernel() && !communicates(operation)) kernels.push_back(operation.interval());
  }
  std::ranges::stable_sort(work, {}, &Operation::end);
  const IntervalSet computing = IntervalSet::union_of(std::move(kernels));

  Collectives collectives;
  RunningTotals so_far;
  for (const Operation* operation : work) {
    const Time duration = operation->duration();
    Time& total = communicates(*operation) ? so_far.in_collectives : so_far.other_work;
    total = capped_sum(total, duration);
    if (!communicates(*operation)) continue;
    so_far.exposed = capped_sum(so_far.exposed, duration - computing.overlap(operation->interval()));
    collectives.push_back({.name = stable_hash(trace.name_of(*operation).name),
                           .start = operation->start + rank.to_unix,
                           .end = operation->end + rank.to_unix,
                           .so_far = so_far,
                           .longest = duration,
                           .steady = main_part == nullptr || main_part->contains(operation->start)});
  }
  return collectives;
}

}  // namespace

Ranks compare_ranks_of(const Trace& trace, std::span<const Steps> steps) {
  std::vector<Rank> ranks = ranks_of(trace);
  std::vector<RankOrigin> origins;
  std::vector<Collectives> collectives;
  for (const Rank& rank : ranks) {
    const schema::Process& info = trace.processes[rank.process].info;
    origins.push_back({info.host, info.run_id});
    collectives.push_back(
        collectives_of(trace, rank, steps.empty() ? nullptr : &steps[rank.process].main_part));
  }
  return {compare_ranks(origins, collectives), std::move(ranks), std::move(collectives)};
}

}  // namespace gpuinject::analyze
