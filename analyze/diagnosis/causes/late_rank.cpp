// Collectives start apart and end together.
#include <fmt/core.h>

#include "analyze/diagnosis/cause.h"
#include "analyze/output/units.h"
#include "analyze/trace/collectives.h"

namespace gpuinject::analyze {
namespace {

constexpr int64_t kFewestCollectives = 3;

struct KernelTime {
  IntervalSet communicating;
  IntervalSet computing;
};

KernelTime kernel_time(const Subject& subject, const Rank& rank) {
  BigVector<Interval> communicating;
  BigVector<Interval> computing;
  subject.for_each_operation([&](Index, const Operation& operation) {
    if (!operation.is_kernel() || subject.process.streams[operation.stream].gpu != rank.gpu) return;
    (subject.trace.name_of(operation).communicates ? communicating : computing)
        .push_back(operation.interval());
  });
  return {IntervalSet::union_of(std::move(communicating)), IntervalSet::union_of(std::move(computing))};
}

}  // namespace

std::optional<Suspect> find_late_rank(std::span<const Subject* const> subjects) {
  if (subjects.empty()) return {};
  const Trace& trace = subjects[0]->trace;
  const std::vector<Rank> ranks = ranks_of(trace);
  if (ranks.size() < 2) return {};
  std::vector<Collectives> collectives = collectives_of(trace, ranks);
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    std::erase_if(collectives[rank], [&](const Collective& one) {
      return !subjects[ranks[rank].process]->focus.contains(one.start);
    });
  }
  const CollectiveMatch match = match_collectives(collectives);
  if (match.latest == kNone || match.ranks[match.latest].matched < kFewestCollectives) return {};

  const Lateness& late = match.ranks[match.latest];
  const auto most_patient = std::max_element(
      match.ranks.begin(), match.ranks.end(),
      [](const Lateness& left, const Lateness& right) { return left.waited < right.waited; });
  const Rank& waiter = ranks[most_patient - match.ranks.begin()];
  const KernelTime waiting = kernel_time(*subjects[waiter.process], waiter);
  // Waiting in a collective costs nothing while the rank's other kernels run beside it.
  const Time lost = std::min(most_patient->waited, (waiting.communicating - waiting.computing).length());
  Instances instances;
  for (const Meeting& meeting : match.meetings) {
    if (meeting.last_rank != match.latest) continue;
    const Time start = collectives[match.latest][meeting.collective].start;
    instances.add({start - meeting.spread, start});
  }
  // Where the ranks take turns at being last, hurrying one would leave the others' delays.
  const bool one_culprit = late.held_up >= 2 * late.waited && 2 * late.held_up >= most_patient->waited;
  const std::string name = rank_label(trace, ranks, match.latest);
  Finding finding = instances.finding(*subjects[ranks[match.latest].process]);
  finding.concerned = lost;
  if (one_culprit) finding.saving = std::min(late.held_up, lost);
  finding.title = one_culprit
                      ? fmt::format("{} comes late to {} of {}", name, format_count(late.times_last),
                                    counted(late.matched, "collective"))
                      : fmt::format("Ranks reach their collectives at different times, {} latest", name);
  finding.evidence = fmt::format("the first rank waits {} for it", format_duration(instances.mean()));
  const Subject& culprit = *subjects[finding.process];
  if (one_culprit) {
    const Time extra_work =
        kernel_time(culprit, ranks[match.latest]).computing.length() - waiting.computing.length();
    if (2 * extra_work >= late.held_up) {
      finding.evidence += fmt::format("; its kernels take {} longer",
                                      format_share(share_of(extra_work, waiting.computing.length())));
    }
  }
  const schema::Process& info = culprit.process.info;
  finding.advice = fmt::format(
      "even out the work of the ranks; see why with: summary {}",
      info.rank != kUnknown ? fmt::format("--rank {}", info.rank) : fmt::format("--pid {}", info.pid));
  finding.assumption = "it arrives with the others";
  finding.verdict = Verdict::kCommunicationBound;
  finding.reason = one_culprit ? fmt::format("the other ranks wait in collectives for {}", name)
                               : "ranks wait for each other in collectives";
  return Suspect{std::move(finding)};
}

}  // namespace gpuinject::analyze
