#include "analyze/analysis/timeline/budgets.h"

#include <deque>

namespace gpuinject::analyze {
namespace {

Time time_within(const IntervalSet& set, const IntervalSet& window) {
  OverlapCursor cursor(set);
  Time total = 0;
  for (const Interval part : window) total += cursor.overlap(part);
  return total;
}

void measure_gpus(const Timeline& timeline, const std::vector<Index>& gpus, const IntervalSet& window,
                  const IntervalSet& holes, Budgets& budgets) {
  for (const Index gpu : gpus) {
    budgets.gpu_busy += time_within(timeline.busy[gpu], window);
    budgets.gpu_unrecorded += time_within(timeline.unrecorded[gpu] - timeline.busy[gpu], window);
  }
  if (!gpus.empty()) {
    budgets.gpu_busy /= std::ssize(gpus);
    budgets.gpu_unrecorded /= std::ssize(gpus);
  } else {
    budgets.gpu_unrecorded = time_within(holes, window);
  }
  budgets.gpu_idle = budgets.wall - budgets.gpu_busy - budgets.gpu_unrecorded;
}

void measure_host(const HostActivity& host, const IntervalSet& window, const IntervalSet& holes,
                  Budgets& budgets) {
  budgets.launching = time_within(host.launching, window);
  budgets.waiting = time_within(host.waiting, window);
  budgets.other_calls = time_within(host.other_calls, window);
  budgets.host_unrecorded = time_within(holes - host.launching - host.waiting - host.other_calls, window);
  budgets.outside_cuda =
      budgets.wall - budgets.launching - budgets.waiting - budgets.other_calls - budgets.host_unrecorded;
}

}  // namespace

Budgets measure_budgets(const Trace& trace, const Timeline& timeline, const std::vector<Index>& gpus,
                        const IntervalSet& window) {
  Budgets budgets{.wall = window.length()};
  IntervalSet holes;
  for (const Process& process : trace.processes) holes = holes | process.holes;
  measure_gpus(timeline, gpus, window, holes, budgets);
  for (const Process& process : trace.processes) holes = holes | process.lost_calls;

  // Merging in pairs keeps the work for many ranks near linear.
  std::deque<const HostActivity*> parts;
  std::deque<HostActivity> merged;
  for (const ProcessTimeline& process : timeline.processes) {
    for (const HostActivity* part : {&process.submitting, &process.helping}) {
      if (!part->empty()) parts.push_back(part);
    }
  }
  while (parts.size() > 1) {
    parts.push_back(&merged.emplace_back(*parts[0] | *parts[1]));
    for (int used = 0; used < 2; ++used, parts.pop_front()) {
      if (parts.front() == &merged.front()) merged.pop_front();
    }
  }
  const HostActivity none;
  measure_host(parts.empty() ? none : *parts.front(), window, holes, budgets);
  return budgets;
}

}  // namespace gpuinject::analyze
