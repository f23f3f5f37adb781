// An "asynchronous" copy blocks, or a copy crawls, because the host memory is not pinned.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// In bytes a nanosecond: as this trace's pinned copies ran, or else what the bus of the GPU's generation
// gives.
double pinned_bandwidth(const ProcessAnalysis& analysis, const schema::Device& device) {
  double bytes = 0;
  Time time = 0;
  for (const Operation& copy : analysis.process.operations) {
    const bool pinned = copy.src_kind == MemoryKind::kPinned || copy.dst_kind == MemoryKind::kPinned;
    if (!copy.crosses_bus() || !pinned || copy.bytes < kLargeCopyBytes) continue;
    bytes += static_cast<double>(copy.bytes);
    time += copy.duration();
  }
  if (time > 0) return bytes / static_cast<double>(time);
  constexpr double kPcie5 = 52, kPcie4 = 24, kPcie3 = 12;
  return device.compute_major >= 9                                ? kPcie5
         : device.compute_major == 8 || device.compute_major <= 0 ? kPcie4
                                                                  : kPcie3;
}

std::optional<Candidate> find_pageable_copy(const ProcessAnalysis& analysis) {
  Edits fix(analysis.process);
  Instances copies;
  PlaceTally places(analysis.places);
  double bandwidth = 0;

  analysis.for_each_operation([&](Index index, const Operation& copy) {
    const Wait* wait = copy.call != kNone && copy.crosses_bus() && copy.is_pageable_copy()
                           ? analysis.timeline.waits.find(copy.call)
                           : nullptr;
    const bool large = copy.bytes >= kLargeCopyBytes;
    // Pinning does nothing for a small copy that the program waits for anyway.
    if (wait == nullptr || (!large && (wait->kind != WaitKind::kPageableCopy || wait->next != kNone))) return;
    if (bandwidth == 0) bandwidth = pinned_bandwidth(analysis, analysis.device_of(copy));
    fix.edit_call(copy.call, wait->kind == WaitKind::kPageableCopy ? Edits::kNoWait : Edits::kNoDriverTime);
    fix.edit_operation(index, Edits::kPrompt);
    const double pinned_time = static_cast<double>(copy.bytes) / bandwidth;
    if (large && pinned_time < static_cast<double>(copy.duration()))
      fix.scale_operation(index, pinned_time / static_cast<double>(copy.duration()));
    copies.add(wait->interval());

    const Index before = analysis.replay.dependencies()[index].in_stream;
    const Time queued =
        before == kNone
            ? 0
            : std::clamp<Time>(analysis.process.operations[before].end - wait->start, 0, wait->duration());
    places.with(figures_of(index, copy.bytes, wait->duration() - queued, queued))
        .add_call(analysis.process, copy.call, wait->duration());
  });
  if (copies.count() == 0) return {};

  Finding finding = copies.finding(analysis);
  finding.places = places.places();
  const Figures each = places.typical(finding.places);
  const auto [bytes, copying, behind_other_work] = each.values;
  const Operation* longest = &analysis.process.operations[each.example];
  const bool crawls = copying > behind_other_work && longest->bytes >= kLargeCopyBytes;
  const std::string& call =
      analysis.trace.name_of(analysis.process, analysis.process.calls[longest->call]).name;
  const std::string size = format_bytes(bytes);
  finding.title = fmt::format("{} with pageable host memory{}", counted(copies.count(), "copy", "copies"),
                              analysis.per_step(copies.count()));
  finding.evidence = crawls ? fmt::format("{} moves {} at {}/s; pinned memory gives about {}/s", call, size,
                                          format_bytes(bytes / copying * 1e9), format_bytes(bandwidth * 1e9))
                            : fmt::format("{} of {} blocks for {}, until the GPU work before it has ended",
                                          call, size, format_duration(each.time(1) + each.time(2)));
  finding.advice = "pin a host buffer once and reuse it; pinning one for each copy costs more than it saves";
  finding.assumption = fmt::format("pinned copies run at {}/s, and the host does not need the data at once",
                                   format_bytes(bandwidth * 1e9));
  finding.verdict = crawls ? Verdict::kTransferBound : Verdict::kWaitBound;
  finding.reason = crawls ? "copies crawl because the host memory is not pinned"
                          : "copies that should be asynchronous block, because the host memory is not pinned";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause pageable_copy_cause() {
  return {.name = "pageable_copy", .in_process = find_pageable_copy, .preference = kSpecificFix};
}

}  // namespace gpuinject::analyze
