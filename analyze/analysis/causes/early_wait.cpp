// A wait is followed by host work that could have overlapped the GPU.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// Waits that are a side effect of pageable memory, allocation or loading belong to those causes.
bool can_be_moved(const ProcessAnalysis& analysis, const Stall& stall) {
  bool movable = false;
  for_each_wait(analysis.timeline.waits, stall, [&](const Wait& wait) {
    movable |= wait.deliberate() || wait.kind == WaitKind::kBlockingLaunch || wait.kind == WaitKind::kOther;
  });
  return movable;
}

// The time that a stall spends in large copies of pageable memory, which belongs to that cause.
Time pageable_time(const ProcessAnalysis& analysis, const Stall& stall) {
  Time time = 0;
  for_each_wait(analysis.timeline.waits, stall, [&](const Wait& wait) {
    for (const Operation& copy : analysis.process.operations_of(analysis.process.calls[wait.call])) {
      if (copy.is_pageable_copy() && copy.bytes >= kLargeCopyBytes)
        time += std::clamp<Time>(wait.end - copy.start, 0, wait.duration());
    }
  });
  return std::min(time, stall.waited);
}

std::string advice_for(const ProcessAnalysis& analysis, const Stall& stall) {
  if (analysis.timeline.waits.all[stall.first_wait].kind == WaitKind::kBlockingLaunch)
    return "unset CUDA_LAUNCH_BLOCKING";
  if (stall.small_copy == kNone) return "remove the wait, or move it to where the result is first needed";
  return analysis.process.operations[stall.small_copy].copies_to_host()
             ? "keep the value on the GPU, or read it a step later, after the next work is queued"
             : "upload without waiting, from a buffer that is pinned once and reused";
}

// A wait empties the queue, so the GPU can keep running dry until the host is ahead again.
std::string describe_later_idle_time(const ProcessAnalysis& analysis, Time first_wait, int64_t waits,
                                     Time idle_at_once) {
  const IntervalSet since = analysis.main_part & IntervalSet({first_wait, kForever});
  const Time later = (since - analysis.whole.busy[analysis.main_gpu()]).length() - idle_at_once;
  return later > idle_at_once
             ? fmt::format(", and {} more before the next wait", format_duration(later / waits))
             : "";
}

std::optional<Candidate> find_early_wait(const ProcessAnalysis& analysis) {
  Edits fix(analysis.process);
  Instances waits;
  PlaceTally places(analysis.places);
  Time waited = 0;
  Time idle = 0;
  Time cost = 0;
  Time cost_before_host_work = 0;
  OverlapCursor launching(analysis.timeline.submitting.launching);
  Time first_wait = kForever;

  const auto cost_of = [&](const Stall& stall) {
    return std::min(stall.waited - pageable_time(analysis, stall), stall.idle_after);
  };
  analysis.for_each_stall([&](const Stall& stall) {
    if (!can_be_moved(analysis, stall)) return;
    for_each_wait(analysis.timeline.waits, stall, [&](const Wait& wait) {
      if (wait.kind != WaitKind::kAllocation && wait.kind != WaitKind::kModuleLoad)
        fix.edit_call(wait.call, Edits::kNoWait);
    });
    if (stall.gpu_work == 0 || stall.idle_after == 0) return;
    waits.add({stall.start, stall.start + stall.gpu_work + stall.idle_after});
    first_wait = std::min(first_wait, stall.start);
    waited += stall.waited;
    idle += stall.idle_after;
    cost += cost_of(stall);
    const Interval after{stall.end, stall.start + stall.gpu_work + stall.idle_after};
    if (after.length() - launching.overlap(after) >= kShortHostGap) cost_before_host_work += cost_of(stall);
    places.with(figures_of(&stall - analysis.timeline.stalls.begin(), stall.waited, stall.idle_after))
        .add_stall(analysis.process, analysis.timeline.waits, stall, cost_of(stall));
  });
  if (waits.count() == 0) return {};

  Finding finding = waits.finding(analysis);
  finding.places = places.places();
  const Figures each = places.typical(finding.places);
  const Stall& worst = analysis.timeline.stalls[each.example];
  const Call& call = analysis.process.calls[analysis.timeline.waits.all[worst.last_wait].call];
  finding.concerned = std::max(cost, std::min(waited, analysis.wall));
  finding.title =
      fmt::format("{} that keep{} host and GPU from overlapping{}", counted(waits.count(), "wait"),
                  waits.count() == 1 ? "s" : "", analysis.per_step(waits.count()));
  finding.evidence = fmt::format(
      "{} waits {} for {}; the GPU then idles for {}{}", analysis.trace.name_of(analysis.process, call).name,
      format_duration(each.time(0)),
      analysis.trace.name_of(analysis.process.operations[worst.awaited]).short_name,
      format_duration(each.time(1)), describe_later_idle_time(analysis, first_wait, waits.count(), idle));
  finding.advice = advice_for(analysis, worst);
  finding.assumption = "the host work after each wait does not need its result";
  finding.verdict = Verdict::kWaitBound;
  finding.reason = "the host waits for the GPU and only then does its own work, so the two take turns";
  // After a wait the host may also need many launches to get ahead again, which shows as a saving above the
  // restart.
  const double restarts = share_of(waits.count() * kLongestRestart, analysis.wall);
  const double least_share =
      2 * cost_before_host_work >= cost ? kSmallestShare : std::min(restarts, kLeastShareWithoutHostWork);
  return Candidate{.finding = std::move(finding), .fix = std::move(fix), .least_share = least_share};
}

}  // namespace

Cause early_wait_cause() {
  return {
      .name = "early_wait", .in_process = find_early_wait, .preference = kFixByReordering, .checks = "waits"};
}

}  // namespace gpuinject::analyze
