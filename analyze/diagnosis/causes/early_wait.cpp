// A wait is followed by host work that could have overlapped the GPU.
#include <fmt/core.h>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

// Nearly every program waits once a step and then launches the next, which is worth telling only if it costs
// this much.
constexpr double kLeastShareWithoutHostWork = 0.3;
// From the end of a wait until the GPU has work again, if that takes the launch of a graph.
constexpr Time kLongestRestart = 200 * kMicrosecond;

// Waits that are a side effect of pageable memory, allocation or loading belong to those causes.
bool can_be_moved(const Subject& subject, const Stall& stall) {
  bool movable = false;
  for_each_wait(subject.timeline.waits, stall, [&](const Wait& wait) {
    movable |= wait.deliberate() || wait.kind == WaitKind::kBlockingLaunch || wait.kind == WaitKind::kOther;
  });
  return movable;
}

std::string advice_for(const Subject& subject, const Stall& stall) {
  if (subject.timeline.waits.all[stall.first_wait].kind == WaitKind::kBlockingLaunch)
    return "unset CUDA_LAUNCH_BLOCKING";
  if (stall.small_copy == kNone) return "remove the wait, or move it to where the result is first needed";
  return subject.process.operations[stall.small_copy].copies_to_host()
             ? "keep the value on the GPU, or read it a step later, after the next work is queued"
             : "upload without waiting, from a buffer that is pinned once and reused";
}

// A wait empties the queue, so the GPU can keep running dry until the host is ahead again.
std::string describe_later_idle_time(const Subject& subject, Time first_wait, int64_t waits,
                                     Time idle_at_once) {
  const IntervalSet since = subject.focus & IntervalSet({first_wait, kForever});
  const Time later = (since - subject.whole.busy[subject.main_gpu()]).length() - idle_at_once;
  return later > idle_at_once
             ? fmt::format(", and {} more before the next wait", format_duration(later / waits))
             : "";
}

}  // namespace

std::optional<Suspect> find_early_wait(const Subject& subject) {
  Change fix(subject.process);
  Instances waits;
  PlaceTally places(subject.places);
  Time waited = 0;
  Time idle = 0;
  Time cost = 0;
  Time cost_before_host_work = 0;
  OverlapCursor launching(subject.timeline.submitting.launching);
  Time first_wait = kForever;
  const Stall* worst = nullptr;
  const auto cost_of = [](const Stall& stall) { return std::min(stall.waited, stall.idle_after); };
  subject.for_each_stall([&](const Stall& stall) {
    if (!can_be_moved(subject, stall)) return;
    for_each_wait(subject.timeline.waits, stall, [&](const Wait& wait) {
      if (wait.kind != WaitKind::kAllocation && wait.kind != WaitKind::kModuleLoad)
        fix.edit_call(wait.call, Change::kNoWait);
    });
    if (stall.gpu_work == 0 || stall.idle_after == 0) return;
    waits.add({stall.start, stall.start + stall.gpu_work + stall.idle_after});
    first_wait = std::min(first_wait, stall.start);
    waited += stall.waited;
    idle += stall.idle_after;
    cost += cost_of(stall);
    const Interval after{stall.end, stall.start + stall.gpu_work + stall.idle_after};
    if (after.length() - launching.overlap(after) >= kShortHostGap) cost_before_host_work += cost_of(stall);
    places.add_stall(subject.process, subject.timeline.waits, stall, cost_of(stall));
    if (worst == nullptr || cost_of(stall) > cost_of(*worst)) worst = &stall;
  });
  if (worst == nullptr) return {};

  const Call& call = subject.process.calls[subject.timeline.waits.all[worst->last_wait].call];
  Finding finding = waits.finding(subject);
  finding.concerned = std::max(cost, std::min(waited, subject.wall));
  finding.title =
      fmt::format("{} that keep{} host and GPU from overlapping{}", counted(waits.count(), "wait"),
                  waits.count() == 1 ? "s" : "", subject.per_step(waits.count()));
  finding.evidence =
      fmt::format("{} waits {} for {}; the GPU then idles for {}{}",
                  subject.trace.name_of(subject.process, call).name, format_duration(waited / waits.count()),
                  subject.trace.name_of(subject.process.operations[worst->awaited]).short_name,
                  format_duration(idle / waits.count()),
                  describe_later_idle_time(subject, first_wait, waits.count(), idle));
  finding.advice = advice_for(subject, *worst);
  finding.assumption = "the host work after each wait does not need its result";
  finding.places = places.places();
  finding.verdict = Verdict::kWaitBound;
  finding.reason = "the host waits for the GPU and only then does its own work, so the two take turns";
  // After a wait the host may also need many launches to get ahead again, which shows as a saving above the
  // restart.
  const double restarts = share_of(waits.count() * kLongestRestart, subject.wall);
  const double least_share =
      2 * cost_before_host_work >= cost ? kSmallestShare : std::min(restarts, kLeastShareWithoutHostWork);
  return Suspect{.finding = std::move(finding), .fix = std::move(fix), .least_share = least_share};
}

}  // namespace gpuinject::analyze
