// Managed memory migrates while kernels run.
#include <fmt/core.h>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {

std::optional<Suspect> find_page_faults(const Subject& subject) {
  using Kind = schema::UnifiedMemoryKind;
  BigVector<Interval> faults;
  double migrated = 0;
  int64_t fault_groups = 0;
  for (const UnifiedMemoryEvent& event : subject.process.unified_memory) {
    if (!subject.focus.contains(event.start)) continue;
    if (event.kind == Kind::kBytesToDevice || event.kind == Kind::kBytesBetweenDevices)
      migrated += static_cast<double>(event.amount);
    if (event.kind != Kind::kGpuFaults) continue;
    faults.push_back({event.start, event.end});
    fault_groups += std::max<int64_t>(event.amount, 1);
  }
  if (faults.empty()) return {};

  const IntervalSet faulting = IntervalSet::union_of(std::move(faults));
  Instances kernels;
  PlaceTally places(subject.places);
  const Operation* worst = nullptr;
  Time worst_time = 0;
  Time stalled = 0;
  subject.for_each_operation([&](Index, const Operation& kernel) {
    const Time time = kernel.is_kernel() ? faulting.overlap(kernel.interval()) : 0;
    if (time == 0) return;
    kernels.add(kernel.interval());
    stalled += time;
    if (kernel.call != kNone) places.add_call(subject.process, kernel.call, time);
    if (time > worst_time) worst = &kernel;
    worst_time = std::max(worst_time, time);
  });
  if (worst == nullptr) return {};

  Finding finding = kernels.finding(subject);
  finding.count = fault_groups;
  finding.concerned = std::min(stalled, faulting.length());
  finding.title = fmt::format("{} of managed memory inside kernels{}", counted(fault_groups, "page fault"),
                              subject.per_step(fault_groups));
  finding.evidence = fmt::format("kernels such as {} spend {} of their time on faults, which move {} in all",
                                 subject.trace.name_of(*worst).short_name,
                                 format_share(share_of(stalled, kernels.total())), format_bytes(migrated));
  finding.advice = "prefetch with cudaMemPrefetchAsync before the kernel, and keep the host off those pages";
  finding.places = places.places();
  finding.verdict = Verdict::kTransferBound;
  finding.reason = "its kernels stall while managed memory migrates";
  return Suspect{.finding = std::move(finding), .explains = {"small_grid", "low_occupancy"}};
}

}  // namespace gpuinject::analyze
