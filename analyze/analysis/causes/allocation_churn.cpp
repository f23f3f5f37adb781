// Device, pool or pinned memory is taken and given back again and again.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

struct Churn {
  Instances cycles;  // each from an allocation that follows a free, to the next such

  int64_t allocations = 0;
  Time own_time = 0;
  Time waited = 0;
  Time pool_time = 0;  // in waits, where a pool gives memory back
  Time pinning_time = 0;
};

std::string advice_for(const Churn& churn) {
  if (4 * churn.pool_time > churn.own_time)
    return "raise the pool's release threshold (cudaMemPoolAttrReleaseThreshold), so that it keeps its "
           "memory";
  if (2 * churn.pinning_time > churn.own_time) return "pin the buffer once, outside the loop, and reuse it";
  return "allocate once and reuse the buffers, or use a caching allocator and do not empty its cache";
}

std::optional<Candidate> find_allocation_churn(const ProcessAnalysis& analysis) {
  Edits fix(analysis.process);
  Churn churn;
  PlaceTally places(analysis.places);
  bool freed = false;
  bool pool_holds_free_memory = false;
  Time cycle_start = -kForever;
  analysis.for_each_call([&](Index index, const Call& call) {
    const CallKind kind = analysis.process.kind_of(call);
    const bool allocates = kind == CallKind::kAllocate || kind == CallKind::kFree;
    if (!allocates && !pool_holds_free_memory) return;
    const CallName& name = analysis.trace.name_of(analysis.process, call);
    const Time own = analysis.own_time(index);
    if (name.synchronizes()) pool_holds_free_memory = false;
    if (!allocates && !(name.synchronizes() && own > 0)) return;
    if (kind == CallKind::kAllocate && std::exchange(freed, false)) {
      if (cycle_start != -kForever) churn.cycles.add({cycle_start, call.start});
      cycle_start = call.start;
    }
    freed |= kind == CallKind::kFree;
    churn.allocations += kind == CallKind::kAllocate ? 1 : 0;
    pool_holds_free_memory |= kind == CallKind::kFree && name.asynchronous;
    fix.edit_call(index, allocates ? Edits::kNoCall : Edits::kNoDriverTime);
    const Time cost = allocates ? call.duration() : own;
    churn.own_time += own;
    churn.waited += cost - own;
    churn.pool_time += allocates ? 0 : own;
    churn.pinning_time += name.pins_memory ? own : 0;
    places.with(figures_of(index, own, cost - own)).add_call(analysis.process, index, cost);
  });
  const int64_t count = churn.allocations;
  if (churn.cycles.count() == 0 || count < kFewestChurnAllocations) return {};

  const bool blocks = churn.waited > churn.own_time;
  Finding finding = churn.cycles.finding(analysis);
  finding.count = count;
  finding.concerned = churn.own_time + churn.waited;
  finding.title =
      fmt::format("Memory is allocated and freed {} times{}", format_count(count), analysis.per_step(count));
  finding.places = places.places();
  const Figures each = places.typical(finding.places);
  finding.evidence =
      fmt::format("{} in the driver{} for a call, the longest in {}", format_duration(each.time(0)),
                  each.time(1) > each.time(0) / 10
                      ? fmt::format(" and {} waiting for the GPU", format_duration(each.time(1)))
                      : "",
                  analysis.trace.name_of(analysis.process, analysis.process.calls[each.example]).name);
  finding.advice = advice_for(churn);
  finding.assumption = "the buffers can be kept, and the program does not rely on a free to wait for the GPU";
  finding.verdict = blocks ? Verdict::kWaitBound : Verdict::kDriverBound;
  finding.reason = blocks ? "memory is freed in every step, and each free waits for the GPU"
                          : "the driver allocates and frees memory in every step";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause allocation_churn_cause() {
  return {.name = "allocation_churn", .in_process = find_allocation_churn, .preference = kSpecificFix};
}

}  // namespace gpuinject::analyze
