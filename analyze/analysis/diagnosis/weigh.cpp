#include "analyze/analysis/diagnosis/weigh.h"

#include <set>

#include "analyze/base/parallel.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

struct Weighed {
  Candidate candidate;

  Time alone = 0;  // what its fix saves by itself

  double weight() const { return static_cast<double>(alone) * candidate.finding.cause->preference; }
};

std::vector<Weighed> find_candidates(const ProcessAnalysis& analysis) {
  std::vector<std::optional<Weighed>> found(causes().size());
  parallel_for(found.size(), [&](size_t index) {
    const Cause& cause = causes()[index];
    std::optional<Candidate> candidate = candidate_of(cause, analysis);
    if (!candidate || (!cause.is_error && !analysis.matters(candidate->finding.concerned))) return;
    const Time alone =
        candidate->fix ? analysis.wall - analysis.replay.run(analysis.main_part, *candidate->fix) : 0;
    found[index] = Weighed{std::move(*candidate), alone};
  });
  std::vector<Weighed> entries;
  for (std::optional<Weighed>& entry : found) {
    if (entry) entries.push_back(std::move(*entry));
  }
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Weighed& left, const Weighed& right) { return left.weight() > right.weight(); });
  return entries;
}

}  // namespace

std::optional<Candidate> candidate_of(const Cause& cause, const ProcessAnalysis& analysis) {
  std::optional<Candidate> candidate =
      cause.in_process != nullptr ? cause.in_process(analysis) : std::nullopt;
  if (candidate) candidate->finding.cause = &cause;
  return candidate;
}

// Fixes are applied in turn, the weightiest first. One that adds little to those before it was the same
// problem seen from another side. Each finding is given the lesser of what it saves alone and after the
// others, so savings add up.
std::vector<Candidate> weigh_candidates(const ProcessAnalysis& analysis, Time tracer_cost) {
  const auto counts = [&](Time saving) { return analysis.matters(saving) && saving > tracer_cost; };
  std::vector<Candidate> standing;
  Edits applied(analysis.process);
  Time remaining = analysis.wall;
  for (Weighed& entry : find_candidates(analysis)) {
    Candidate& candidate = entry.candidate;
    if (candidate.fix) {
      if (!counts(entry.alone)) continue;
      Edits together = applied;
      together.add(*candidate.fix);
      const Time after = remaining == analysis.wall ? analysis.wall - entry.alone
                                                    : analysis.replay.run(analysis.main_part, together);
      candidate.finding.saving = std::min(entry.alone, remaining - after);
      if (!counts(*candidate.finding.saving) ||
          share_of(*candidate.finding.saving, analysis.wall) < candidate.least_share)
        continue;
      applied = std::move(together);
      remaining = after;
      candidate.fix.reset();
    }
    standing.push_back(std::move(candidate));
  }
  drop_symptoms(standing);
  return standing;
}

void drop_symptoms(std::vector<Candidate>& candidates) {
  std::set<std::string_view> symptoms;
  for (const Candidate& candidate : candidates)
    symptoms.insert(candidate.finding.cause->explains.begin(), candidate.finding.cause->explains.end());
  std::erase_if(candidates,
                [&](const Candidate& candidate) { return symptoms.contains(candidate.finding.cause->name); });
}

}  // namespace gpuinject::analyze
