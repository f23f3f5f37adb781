// The GPU waits while the host is outside CUDA, for no reason that has a cause of its own.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/lost_host_time.h"
#include "analyze/analysis/timeline/host_time.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

std::optional<Candidate> find_host_work(const ProcessAnalysis& analysis) {
  if (analysis.process.operations.empty() || analysis.process.calls.empty()) return {};
  // Compiling once is nobody else's finding.
  const bool keeps_compiling = analysis.compilations() < kFewestRecompilations;
  IntervalSet explained;
  analysis.for_each_span([&](const HostSpan& span) {
    const bool is_general = span.why == Why::kRunning || (span.why == Why::kCompiling && keeps_compiling);
    if (!is_general) explained.extend(span.time);
  });
  OverlapCursor launching(analysis.timeline.submitting.launching);
  LostHostTime work(analysis);
  for (const Interval stretch : outside_cuda(analysis.timeline, analysis.main_part) - explained) {
    // Between two launches, it is what a longer gap has beyond its share of launching.
    const bool between_launches = launching.overlap({stretch.start - 1, stretch.end + 1}) == 2;
    if (stretch.length() < kShortHostGap && !between_launches) continue;
    work.add(stretch, analysis.host.thread_in(stretch).value_or(kNone));
  }
  if (work.empty()) return {};

  Candidate candidate = work.candidate();
  Finding& finding = candidate.finding;
  finding.title = fmt::format("{} of host work outside CUDA{}", counted(work.count(), "stretch", "stretches"),
                              analysis.per_step(work.count()));
  finding.assumption = "all of this work goes, or runs beside the GPU";
  finding.reason = "it waits while the host works outside CUDA";
  if (2 * (analysis.host.compiling & analysis.main_part).length() > work.total()) {
    finding.advice =
        "nothing, if the program runs for long after compiling; else keep the compiler's cache between runs";
  } else if (!finding.places.empty() && (analysis.facts.of_stack(finding.places[0].stack) & kSaves) != 0) {
    finding.advice = analysis.advice({"host_work.checkpoint"}, {});
  } else if (finding.instance.length() < kMillisecond) {
    // Short stretches between launches are a framework's own overhead, which no other thread can take over.
    finding.advice = "cut the overhead between launches: " + analysis.advice_on_launches(finding.places);
  } else {
    finding.advice = "do this work in another thread or process, ahead of need, or make it quicker";
  }
  return candidate;
}

}  // namespace

Cause host_work_cause() { return {.name = "host_work", .in_process = find_host_work}; }

}  // namespace gpuinject::analyze
