// Launches look slow because the GPU is saturated. This explains; there is nothing to save.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

std::optional<Candidate> find_full_queue(const ProcessAnalysis& analysis) {
  Instances blocked;
  PlaceTally places(analysis.places);
  int64_t free_launches = 0;
  Time free_time = 0;
  analysis.for_each_call([&](Index index, const Call& call) {
    if (call.first_operation == kNone) return;
    const Wait* wait = analysis.timeline.waits.find(index);
    if (wait == nullptr) {
      ++free_launches;
      free_time += call.duration();
    } else if (wait->kind == WaitKind::kFullQueue) {
      blocked.add(call.interval());
      places.add_call(analysis.process, index, call.duration());
    }
  });
  if (blocked.count() == 0) return {};

  Finding finding = blocked.finding(analysis);
  finding.title =
      fmt::format("{} waited for room in the GPU's queue", counted(blocked.count(), "launch", "launches"));
  finding.evidence = fmt::format("{} once the queue is full", format_duration(blocked.mean()));
  if (free_launches > 0)
    finding.evidence +=
        fmt::format(", against {} while it has room", format_duration(free_time / free_launches));
  finding.advice = "nothing on the host: it is far ahead, and only faster kernels will help";
  finding.standing = Standing::kRemark;
  finding.places = places.places();
  return Candidate{std::move(finding)};
}

}  // namespace

Cause full_queue_cause() { return {.name = "full_queue", .in_process = find_full_queue}; }

}  // namespace gpuinject::analyze
