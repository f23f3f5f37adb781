// Managed memory migrates while kernels run, and back when the host touches it.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/analysis/timeline/host_time.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

using Kind = schema::UnifiedMemoryKind;

// A fault on the host is recorded as an instant, so its cost shows as the time from one to the next.
IntervalSet host_fault_time(const ProcessAnalysis& analysis) {
  BigVector<Interval> events;
  for (const UnifiedMemoryEvent& event : analysis.process.unified_memory) {
    if (event.kind == Kind::kCpuFaults || event.kind == Kind::kBytesToHost)
      events.push_back({event.start, event.end});
  }
  sort_nearly_sorted(events, [](Interval left, Interval right) { return left.start < right.start; });
  IntervalSet time;
  for (size_t index = 0; index < events.size(); ++index) {
    const bool continues =
        index + 1 < events.size() && events[index + 1].start - events[index].end < kMillisecond / 2;
    time.extend({events[index].start,
                 continues ? std::max(events[index].end, events[index + 1].start) : events[index].end});
  }
  return time & outside_cuda(analysis.timeline, analysis.main_part);
}

std::optional<Candidate> find_page_faults(const ProcessAnalysis& analysis) {
  BigVector<Interval> faults;
  double migrated = 0;
  int64_t fault_groups = 0;
  for (const UnifiedMemoryEvent& event : analysis.process.unified_memory) {
    if (!analysis.main_part.contains(event.start)) continue;
    if (event.kind == Kind::kBytesToDevice || event.kind == Kind::kBytesBetweenDevices)
      migrated += static_cast<double>(event.amount);
    if (event.kind != Kind::kGpuFaults) continue;
    faults.push_back({event.start, event.end});
    fault_groups += std::max<int64_t>(event.amount, 1);
  }
  if (faults.empty()) return {};

  const IntervalSet faulting = IntervalSet::union_of(std::move(faults));
  Edits fix(analysis.process);
  fix.remove_host_time(host_fault_time(analysis));
  Instances kernels;
  PlaceTally places(analysis.places);
  const Operation* worst = nullptr;
  Time worst_time = 0;
  Time stalled = 0;
  analysis.for_each_operation([&](Index index, const Operation& kernel) {
    const Time time = kernel.is_kernel() ? faulting.overlap(kernel.interval()) : 0;
    if (time == 0) return;
    kernels.add(kernel.interval());
    fix.scale_operation(index, 1 - share_of(time, kernel.duration()));
    stalled += time;
    places.add_operation(analysis.process, kernel, time);
    if (time > worst_time) worst = &kernel;
    worst_time = std::max(worst_time, time);
  });
  if (worst == nullptr) return {};

  Finding finding = kernels.finding(analysis);
  finding.count = fault_groups;
  finding.concerned = std::min(stalled, faulting.length()) + fix.removed_host_time().length();
  finding.title = fmt::format("{} of managed memory inside kernels{}", counted(fault_groups, "page fault"),
                              analysis.per_step(fault_groups));
  finding.evidence = fmt::format("kernels such as {} spend {} of their time on faults, which move {} in all",
                                 analysis.trace.name_of(*worst).short_name,
                                 format_share(share_of(stalled, kernels.total())), format_bytes(migrated));
  finding.advice = "prefetch with cudaMemPrefetchAsync before the kernel, and keep the host off those pages";
  finding.assumption = "no page faults on either side, and moving the data ahead takes next to no time";
  finding.places = places.places();
  finding.verdict = Verdict::kTransferBound;
  finding.reason = "its kernels stall while managed memory migrates";
  return Candidate{.finding = std::move(finding), .fix = std::move(fix)};
}

}  // namespace

Cause page_faults_cause() {
  return {.name = "page_faults",
          .in_process = find_page_faults,
          .preference = kSpecificFix,
          .explains = {"small_grid", "low_occupancy"}};
}

}  // namespace gpuinject::analyze
