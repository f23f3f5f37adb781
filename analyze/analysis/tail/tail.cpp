#include "analyze/analysis/tail/tail.h"

#include <fmt/core.h>

#include "analyze/analysis/steps/step_contents.h"
#include "analyze/analysis/steps/typical.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// For each instance, whether another overlaps it that may launch on the same threads.
std::vector<bool> share_threads(const BigVector<Step>& instances) {
  std::vector<bool> shares(instances.size());
  std::map<Index, size_t> ends_last;
  for (size_t index = 0; index < instances.size(); ++index) {
    const auto [other, is_first] = ends_last.try_emplace(instances[index].thread, index);
    const Time end = instances[other->second].host.end;
    if (!is_first && end > instances[index].host.start) shares[index] = shares[other->second] = true;
    if (instances[index].host.end > end) other->second = index;
  }
  return shares;
}

void choose_slow(const Run& run, Tail& tail) {
  for (Index process = 0; process < run.trace.processes.size(); ++process) {
    const BigVector<Step>& instances = tail.instances.by_process[process];
    if (instances.size() < kFewestRepetitions) continue;
    const Time typical = quartiles_of(instances).median;
    for (Index index = 0; index < instances.size(); ++index) {
      if (share_of(instances[index].time.length(), typical) > kSlowStep)
        tail.slow.push_back({process, index, instances[index], "", typical});
    }
  }
  tail.slow_count = std::ssize(tail.slow);
  std::ranges::stable_sort(tail.slow, std::greater(),
                           [](const SlowInstance& slow) { return slow.instance.time.length(); });
  tail.slow.resize(std::min(tail.slow.size(), kMostSlowInstances));
}

std::string name_for(const Run& run, const InstanceSet& set, const SlowInstance& slow) {
  if (slow.instance.name != kNone) return run.trace.range_names[slow.instance.name].name;
  if (set.kind != InstanceKind::kStep) return fmt::format("request {}", slow.index + 1);
  const BigVector<Step>& all = run.steps()[slow.process].all;
  const Step* after = std::ranges::upper_bound(all, slow.instance.host.start, {},
                                               [](const Step& step) { return step.host.start; });
  return fmt::format("step {}", after - all.begin());
}

void explain_slow(const Run& run, Index index, Tail& tail) {
  if (std::ranges::count(tail.slow, index, &SlowInstance::process) == 0) return;
  const Process& process = run.trace.processes[index];
  const BigVector<Step>& instances = tail.instances.by_process[index];
  const std::vector<Step> typical = typical_of(instances);
  const std::vector<bool> shares = share_threads(instances);
  const TimeSplitter splitter(run, index);
  const Breakdown usual = splitter.break_down(typical);
  const StepComparer comparer(run.trace, process, run.timeline().processes[index], typical);
  for (SlowInstance& slow : tail.slow) {
    if (slow.process != index) continue;
    slow.name = name_for(run, tail.instances, slow);
    slow.why = explain(run.places(), process, splitter.break_down({&slow.instance, 1}), usual,
                       {run.steps()[index].are_requests(), shares[slow.index]});
    slow.difference = comparer.difference(slow.instance);
  }
}

// Each window is held against the quickest before it, and must not overlap it in its middle half.
std::vector<CaptureWindow> compare_windows(const Run& run, const BigVector<Step>& instances) {
  const Process& process = run.trace.processes[run.main_process()];
  if (process.captures.size() < 2) return {};
  const TimeSplitter splitter(run, run.main_process());
  struct Quickest {
    size_t window = 0;
    Quartiles quartiles;
    Breakdown breakdown;
  };
  std::optional<Quickest> quickest;
  std::vector<CaptureWindow> windows;
  for (const Interval time : process.captures& IntervalSet(process.window.hull())) {
    const auto from = [&](Time start) {
      return std::ranges::lower_bound(instances, start, {}, [](const Step& one) { return one.host.start; });
    };
    const std::span<const Step> inside(from(time.start), from(time.end));
    CaptureWindow& window = windows.emplace_back(CaptureWindow{time, std::ssize(inside)});
    if (inside.empty()) continue;
    const Quartiles quartiles = quartiles_of(inside);
    window.median = quartiles.median;
    window.longest = quartiles.longest;
    if (inside.size() < kFewestRepetitions) continue;
    if (!quickest || quartiles.median < quickest->quartiles.median) {
      quickest = {windows.size() - 1, quartiles, splitter.break_down(typical_of(inside))};
    } else if (share_of(quartiles.median, quickest->quartiles.median) >= kSlowerWindow &&
               quartiles.lower > quickest->quartiles.upper) {
      window.slower_than = quickest->window;
      window.why = explain(run.places(), process, splitter.break_down(typical_of(inside)),
                           quickest->breakdown, {run.main_steps().are_requests()});
    }
  }
  return windows;
}

}  // namespace

Tail find_tail(const Run& run) {
  Tail tail{find_instances(run)};
  if (run.trace.processes.empty()) return tail;
  choose_slow(run, tail);
  for (Index process = 0; process < run.trace.processes.size(); ++process) explain_slow(run, process, tail);
  tail.windows = compare_windows(run, tail.instances.by_process[run.main_process()]);
  return tail;
}

}  // namespace gpuinject::analyze
