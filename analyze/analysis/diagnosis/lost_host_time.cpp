#include "analyze/analysis/diagnosis/lost_host_time.h"

#include <fmt/core.h>

#include "analyze/analysis/timeline/host_time.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {

void LostHostTime::add(Interval time, Index thread) {
  time_.extend(time);
  const Time exposed = time.length() - busy_.overlap(time);
  if (exposed == 0) return;
  idle_ += exposed;
  stretches_.add(time);
  const HostContext context = host_context(analysis_.process, time);
  places_.with(figures_of(0, time.length(), exposed))
      .add_host_time(analysis_.process, thread == kNone ? context.thread : thread, time, context.call_before,
                     context.call_after);
}

Candidate LostHostTime::candidate() const {
  Candidate candidate{stretches_.finding(analysis_), Edits(analysis_.process)};
  candidate.fix->remove_host_time(time_);
  Finding& finding = candidate.finding;
  finding.places = places_.places();
  const Figures each = places_.typical(finding.places);
  std::string which = finding.places.size() > 1 ? " at the first place" : "";
  if (which.empty() && finding.instance.length() > 2 * each.time(0))
    which = fmt::format(" on average (the costly ones about {})", format_duration(finding.instance.length()));
  finding.evidence = fmt::format("{}{}, with the GPU idle for {} of that time", format_duration(each.time(0)),
                                 which, format_share(share_of(each.time(1), each.time(0))));
  finding.verdict = Verdict::kHostBound;
  return candidate;
}

}  // namespace gpuinject::analyze
