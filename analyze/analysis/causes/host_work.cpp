// The GPU waits while the host is outside CUDA.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/analysis/timeline/host_time.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

std::optional<Candidate> find_host_work(const ProcessAnalysis& analysis) {
  const Process& process = analysis.process;
  if (process.operations.empty() || process.calls.empty()) return {};
  OverlapCursor busy(analysis.whole.busy[analysis.main_gpu()]);
  OverlapCursor launching(analysis.timeline.submitting.launching);
  IntervalSet work;
  Instances stretches;
  PlaceTally places(analysis.places);
  Time idle = 0;
  for (const Interval stretch : outside_cuda(analysis.timeline, analysis.main_part)) {
    // Between two launches, it is what a longer gap has beyond its share of launching.
    const bool between_launches = launching.overlap({stretch.start - 1, stretch.end + 1}) == 2;
    if (stretch.length() < kShortHostGap && !between_launches) continue;
    work.extend(stretch);
    const Time exposed = stretch.length() - busy.overlap(stretch);
    if (exposed == 0) continue;
    idle += exposed;
    stretches.add(stretch);
    const HostContext context = host_context(process, stretch);
    places.with(figures_of(0, stretch.length(), exposed))
        .add_host_time(process, context.thread, stretch, context.call_before, context.call_after);
  }
  if (idle == 0) return {};

  Edits fix(process);
  fix.remove_host_time(work);
  Finding finding = stretches.finding(analysis);
  finding.title =
      fmt::format("{} of host work outside CUDA{}", counted(stretches.count(), "stretch", "stretches"),
                  analysis.per_step(stretches.count()));
  finding.places = places.places();
  const Figures each = places.typical(finding.places);
  const bool uneven = finding.places.size() <= 1 && finding.instance.length() > 2 * each.time(0);
  finding.evidence = fmt::format("{}{}, with the GPU idle for {} of that time", format_duration(each.time(0)),
                                 uneven ? fmt::format(" on average (the costly ones about {})",
                                                      format_duration(finding.instance.length()))
                                        : "",
                                 format_share(share_of(each.time(1), each.time(0))));
  // Many short stretches between launches are a framework's own overhead, which no other thread can take
  // over.
  const bool scattered =
      finding.instance.length() < kMillisecond && !analysis.per_step(stretches.count() / 10).empty();
  finding.advice = scattered
                       ? "cut the overhead between launches: use a CUDA graph, a compiler or larger batches"
                       : "do this work in another thread or process, ahead of need, or make it quicker";
  finding.assumption = "all of this work goes, or runs beside the GPU";
  finding.verdict = Verdict::kHostBound;
  finding.reason = "it waits while the host works outside CUDA";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause host_work_cause() { return {.name = "host_work", .in_process = find_host_work}; }

}  // namespace gpuinject::analyze
