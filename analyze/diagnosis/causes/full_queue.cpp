// Launches look slow because the GPU is saturated. This explains; there is nothing to save.
#include <fmt/core.h>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"

namespace gpuinject::analyze {

std::optional<Suspect> find_full_queue(const Subject& subject) {
  Instances blocked;
  PlaceTally places(subject.places);
  int64_t free_launches = 0;
  Time free_time = 0;
  subject.for_each_call([&](Index index, const Call& call) {
    if (call.first_operation == kNone) return;
    const Wait* wait = subject.timeline.waits.find(index);
    if (wait == nullptr) {
      ++free_launches;
      free_time += call.duration();
    } else if (wait->kind == WaitKind::kFullQueue) {
      blocked.add(call.interval());
      places.add_call(subject.process, index, call.duration());
    }
  });
  if (blocked.count() == 0) return {};

  Finding finding = blocked.finding(subject);
  finding.title =
      fmt::format("{} waited for room in the GPU's queue", counted(blocked.count(), "launch", "launches"));
  finding.evidence = fmt::format("{} once the queue is full", format_duration(blocked.mean()));
  if (free_launches > 0)
    finding.evidence +=
        fmt::format(", against {} while it has room", format_duration(free_time / free_launches));
  finding.advice = "nothing on the host: it is far ahead, and only faster kernels will help";
  finding.places = places.places();
  return Suspect{std::move(finding)};
}

}  // namespace gpuinject::analyze
