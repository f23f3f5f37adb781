// A call that submits no work takes a large share of the time.
#include <fmt/core.h>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

constexpr double kLargeShare = 0.05;
// A few allocations are set-up, however slow.
constexpr int64_t kFewestAllocations = 8;

bool may_be_slow_call(const Subject& subject, const Call& call) {
  const CallKind kind = subject.process.kind_of(call);
  return kind > CallKind::kMemset && kind != CallKind::kModuleLoad && kind != CallKind::kGraphBuild &&
         subject.process.threads[subject.process.thread_of(call)].submits_work;
}

Index slowest_name(const Subject& subject) {
  std::vector<std::pair<Time, int64_t>> totals(subject.trace.call_names.size());
  subject.for_each_call([&](Index index, const Call& call) {
    if (!may_be_slow_call(subject, call)) return;
    auto& [time, count] = totals[subject.process.site_of(call).name];
    time += subject.own_time(index);
    ++count;
  });
  totals[kInferredPollName] = {};
  for (Index name = 0; name < totals.size(); ++name) {
    const CallKind kind = subject.trace.call_names[name].kind;
    if ((kind == CallKind::kAllocate || kind == CallKind::kFree) && totals[name].second < kFewestAllocations)
      totals[name] = {};
  }
  const auto slowest = std::max_element(totals.begin(), totals.end());
  return share_of(slowest->first, subject.wall) >= kLargeShare ? slowest - totals.begin() : kNone;
}

}  // namespace

std::optional<Suspect> find_slow_call(const Subject& subject) {
  const Index name = slowest_name(subject);
  if (name == kNone) return {};
  const CallName& slow = subject.trace.call_names[name];
  Change fix(subject.process);
  Instances calls;
  PlaceTally places(subject.places);
  IntervalSet getter_time;
  Time previous_end = -kForever;
  int64_t count = 0;
  subject.for_each_call([&](Index index, const Call& call) {
    if (subject.process.site_of(call).name != name || !may_be_slow_call(subject, call)) return;
    // The code that leads from one such call to the next goes with them.
    const bool repeats = call.start - std::exchange(previous_end, call.end) < kShortHostGap;
    fix.edit_call(index, slow.synchronizes() ? Change::kNoDriverTime
                                             : Change::kNoCall | (repeats ? Change::kNoGapBefore : 0));
    // The replay takes a quick getter for part of the host's own time.
    if (slow.kind == CallKind::kGetter) getter_time.extend(call.interval());
    count += std::max<int64_t>(call.polls, 1);
    calls.add({call.end - subject.own_time(index), call.end});
    places.add_call(subject.process, index, subject.own_time(index));
  });
  fix.remove_host_time(getter_time);

  Finding finding = calls.finding(subject);
  finding.count = count;
  finding.title = fmt::format("{} to {}{}", counted(count, "call"), slow.name, subject.per_step(count));
  finding.evidence = fmt::format(
      "{} in the driver, {}", format_duration(calls.total() / count),
      slow.synchronizes() ? "after the GPU work that it waited for had ended" : "with no GPU work submitted");
  finding.advice = slow.synchronizes()
                       ? "look for another process on this GPU, or for a host with no free core"
                       : "call it once, outside the loop, and keep the result";
  finding.assumption = "the time in these calls goes away";
  finding.places = places.places();
  finding.verdict = Verdict::kDriverBound;
  finding.reason = fmt::format("the host spends its time in {}, which submits no work", slow.name);
  return Suspect{std::move(finding), std::move(fix)};
}

}  // namespace gpuinject::analyze
