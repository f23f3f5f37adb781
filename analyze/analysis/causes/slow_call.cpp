// A call that submits no work takes a large share of the time.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool may_be_slow_call(const ProcessAnalysis& analysis, const Call& call) {
  const CallKind kind = analysis.process.kind_of(call);
  return kind > CallKind::kMemset && kind != CallKind::kModuleLoad && kind != CallKind::kGraphBuild &&
         analysis.process.threads[analysis.process.thread_of(call)].submits_work;
}

Index slowest_name(const ProcessAnalysis& analysis) {
  std::vector<std::pair<Time, int64_t>> totals(analysis.trace.call_names.size());
  analysis.for_each_call([&](Index index, const Call& call) {
    if (!may_be_slow_call(analysis, call)) return;
    auto& [time, count] = totals[analysis.process.site_of(call).name];
    time += analysis.own_time(index);
    ++count;
  });
  totals[kInferredPollName] = {};
  for (Index name = 0; name < totals.size(); ++name) {
    const CallKind kind = analysis.trace.call_names[name].kind;
    if ((kind == CallKind::kAllocate || kind == CallKind::kFree) &&
        totals[name].second < kFewestSlowAllocations)
      totals[name] = {};
  }
  const auto slowest = std::max_element(totals.begin(), totals.end());
  return share_of(slowest->first, analysis.wall) >= kSlowCallShare ? slowest - totals.begin() : kNone;
}

std::optional<Candidate> find_slow_call(const ProcessAnalysis& analysis) {
  const Index name = slowest_name(analysis);
  if (name == kNone) return {};
  const CallName& slow = analysis.trace.call_names[name];
  Edits fix(analysis.process);
  Instances calls;
  PlaceTally places(analysis.places);
  IntervalSet getter_time;
  Time previous_end = -kForever;
  int64_t count = 0;
  analysis.for_each_call([&](Index index, const Call& call) {
    if (analysis.process.site_of(call).name != name || !may_be_slow_call(analysis, call)) return;
    // The code that leads from one such call to the next goes with them.
    const bool repeats = call.start - std::exchange(previous_end, call.end) < kShortHostGap;
    fix.edit_call(index, slow.synchronizes() ? Edits::kNoDriverTime
                                             : Edits::kNoCall | (repeats ? Edits::kNoGapBefore : 0));
    // The replay takes a quick getter for part of the host's own time.
    if (slow.kind == CallKind::kGetter) getter_time.extend(call.interval());
    count += std::max<int64_t>(call.polls, 1);
    calls.add({call.end - analysis.own_time(index), call.end});
    places.with(figures_of(0, analysis.own_time(index), std::max<int64_t>(call.polls, 1)))
        .add_call(analysis.process, index, analysis.own_time(index));
  });
  fix.remove_host_time(getter_time);

  Finding finding = calls.finding(analysis);
  finding.count = count;
  finding.places = places.places();
  const Figures each = places.typical(finding.places);
  finding.title = fmt::format("{} to {}{}", counted(count, "call"), slow.name, analysis.per_step(count));
  finding.evidence = fmt::format(
      "{} in the driver, {}", format_duration(std::llround(each.values[0] / each.values[1])),
      slow.synchronizes() ? "after the GPU work that it waited for had ended" : "with no GPU work submitted");
  finding.advice = slow.synchronizes()
                       ? "look for another process on this GPU, or for a host with no free core"
                       : "call it once, outside the loop, and keep the result";
  finding.assumption = "the time in these calls goes away";
  finding.verdict = Verdict::kDriverBound;
  finding.reason = fmt::format("the host spends its time in {}, which submits no work", slow.name);
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause slow_call_cause() {
  return {.name = "slow_call", .in_process = find_slow_call, .preference = kFixOfOneCall};
}

}  // namespace gpuinject::analyze
