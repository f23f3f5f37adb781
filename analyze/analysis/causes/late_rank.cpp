// Collectives start apart and end together: because of one rank or a few, or with the ranks taking turns.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// What the rank that waits longest loses. Its waiting costs nothing while other kernels run beside it.
Time time_lost(const Ranks& ranks) {
  const std::vector<Lateness>& steady = ranks.match.steady_ranks;
  const auto waiter = std::ranges::max_element(steady, {}, &Lateness::waited);
  Time exposed = 0;
  Time before = 0;
  for (const Collective& collective : ranks.collectives[waiter - steady.begin()]) {
    exposed += collective.steady ? collective.so_far.exposed - before : 0;
    before = collective.so_far.exposed;
  }
  return std::min(waiter->waited, exposed);
}

// Of the collectives that `rank` came last to or, for kNone, of all.
Finding late_arrivals(const Job& job, Index rank) {
  const Ranks& ranks = job.run.ranks();
  Instances arrivals;
  for (const Meeting& meeting : ranks.match.meetings) {
    const Collective& last = ranks.collectives[meeting.last_rank][meeting.collective];
    const Time start = last.start - ranks.all[meeting.last_rank].to_unix;
    if (last.steady && (rank == kNone || meeting.last_rank == rank))
      arrivals.add({start - meeting.spread, start});
  }
  Finding finding = arrivals.finding(*job.analyses()[job.run.main_process()]);
  finding.concerned = time_lost(ranks);
  finding.evidence = fmt::format("the first rank waits {} for {}", format_duration(arrivals.mean()),
                                 rank == kNone ? "the last" : "it");
  finding.verdict = Verdict::kCommunicationBound;
  return finding;
}

std::string advice_on_rank(const schema::Process& info) {
  return fmt::format(
      "even out the work of the ranks; see why with: summary {}",
      info.rank != kUnknown ? fmt::format("--rank {}", info.rank) : fmt::format("--pid {}", info.pid));
}

// A collective on the host leaves no record to match. But the rank that the others wait for spends least time
// there.
std::optional<Candidate> find_late_on_host(const Job& job) {
  std::vector<std::pair<Time, const ProcessAnalysis*>> ranks;
  IntervalSet together = job.main_part();
  for (const ProcessAnalysis* analysis : job.analyses()) {
    if (job.is_negligible(analysis->index)) continue;
    ranks.emplace_back(0, analysis);
    together = together & analysis->main_part;
  }
  if (ranks.size() < 2) return {};
  Instances waits;
  for (auto& [time, analysis] : ranks) {
    for (const HostSpan& span : analysis->host.all)
      time += span.why == Why::kCollective ? together.overlap(span.time) : 0;
  }
  std::ranges::stable_sort(ranks, {}, [](const auto& rank) { return rank.first; });
  const auto [own, late] = ranks[0];
  // If the next rank waits as little, hurrying this one gains nothing.
  const Time lead = ranks[1].first - own;
  const ProcessAnalysis& other = *ranks[ranks.size() / 2].second;
  if (share_of(lead, together.length()) < kLeastLongerSteps) return {};
  other.for_each_span([&](const HostSpan& span) {
    if (span.why == Why::kCollective) waits.add(span.time);
  });
  Finding finding = waits.finding(*late);
  const std::string name = late->process.label();
  finding.saving = lead;
  finding.title = fmt::format("{} comes late to its collectives on the host", name);
  finding.evidence =
      fmt::format("the others spend {} longer in them than it does", other.time_per_step(lead));
  finding.advice = advice_on_rank(late->process.info);
  finding.assumption = "it arrives with the others";
  finding.verdict = Verdict::kCommunicationBound;
  finding.reason = fmt::format("the other ranks wait in collectives for {}", name);
  return Candidate{std::move(finding)};
}

std::optional<Candidate> find_late_rank(const Job& job) {
  const Ranks& ranks = job.run.ranks();
  if (ranks.slow.empty()) return find_late_on_host(job);
  const Index rank = ranks.slow[0];
  const Lateness& lateness = ranks.match.steady_ranks[rank];
  const Pace& pace = ranks.paces[rank];
  const std::string& name = ranks.all[rank].label;

  Finding finding = late_arrivals(job, lateness.times_last > 0 ? rank : kNone);
  finding.process = ranks.all[rank].process;
  finding.saving = std::min(std::max(lateness.held_up, pace.late), finding.concerned);
  // The last to arrive can be a neighbour that the late rank has held up.
  finding.title = ranks.slow.size() > 1 ? fmt::format("{} come late to their collectives, {} latest",
                                                      counted(std::ssize(ranks.slow), "rank"), name)
                  : lateness.times_last == 0
                      ? fmt::format("{} comes late to its collectives", name)
                      : fmt::format("{} comes late to {} of {}", name, format_count(lateness.times_last),
                                    counted(lateness.matched, "collective"));
  if (const Time extra = pace.extra_gpu_work.value_or(0); 2 * extra >= pace.late) {
    finding.evidence +=
        fmt::format("; its kernels take {} longer", format_share(share_of(extra, pace.gpu_work - extra)));
  }
  finding.advice = advice_on_rank(job.run.trace.processes[finding.process].info);
  finding.assumption = ranks.slow.size() == 1 ? "it arrives with the others" : "they arrive with the others";
  finding.reason = fmt::format("the other ranks wait in collectives for {}", name);
  return Candidate{std::move(finding)};
}

// Hurrying one rank would leave the others' delays, so there is no saving.
std::optional<Candidate> find_uneven_ranks(const Job& job) {
  const Ranks& ranks = job.run.ranks();
  if (!ranks.slow.empty() || std::ranges::none_of(ranks.paces, &Pace::compared)) return {};
  Finding finding = late_arrivals(job, kNone);
  finding.title = "Ranks reach their collectives at different times, though none is always late";
  finding.advice = "give the ranks batches of equal cost, and have them pause at the same steps";
  finding.reason = "ranks wait for each other in collectives";
  return Candidate{std::move(finding)};
}

}  // namespace

Cause late_rank_cause() {
  return {.name = "late_rank",
          .in_job = find_late_rank,
          .explains = {"host_collective"},
          .echoes_a_process = true};
}
Cause uneven_ranks_cause() { return {.name = "uneven_ranks", .in_job = find_uneven_ranks}; }

}  // namespace gpuinject::analyze
