#include "analyze/diagnosis/weigh.h"

#include <set>

#include "analyze/output/units.h"
#include "analyze/support/parallel.h"

namespace gpuinject::analyze {
namespace {

struct Candidate {
  Suspect suspect;
  double preference = 1;
  Time alone = 0;  // what its fix saves by itself

  double weight() const { return static_cast<double>(alone) * preference; }
};

std::vector<Candidate> find_candidates(const Subject& subject) {
  std::vector<std::optional<Candidate>> found(causes().size());
  parallel_for(found.size(), [&](size_t index) {
    const Cause& cause = causes()[index];
    std::optional<Suspect> suspect = suspect_of(cause, subject);
    if (!suspect || (cause.name != "failed_calls" && !subject.matters(suspect->finding.concerned))) return;
    const Time alone = suspect->fix ? subject.wall - subject.replay.run(subject.focus, *suspect->fix) : 0;
    found[index] = Candidate{std::move(*suspect), cause.preference, alone};
  });
  std::vector<Candidate> candidates;
  for (std::optional<Candidate>& candidate : found) {
    if (candidate) candidates.push_back(std::move(*candidate));
  }
  std::stable_sort(candidates.begin(), candidates.end(), [](const Candidate& left, const Candidate& right) {
    return left.weight() > right.weight();
  });
  return candidates;
}

}  // namespace

std::optional<Suspect> suspect_of(const Cause& cause, const Subject& subject) {
  std::optional<Suspect> suspect = cause.in_process != nullptr ? cause.in_process(subject) : std::nullopt;
  if (suspect) suspect->finding.cause = cause.name;
  return suspect;
}

// Fixes are applied in turn, the weightiest first. One that adds little to those before it was the same
// problem seen from another side. Each finding is given the lesser of what it saves alone and after the
// others, so savings add up.
std::vector<Suspect> weigh_suspects(const Subject& subject, Time tracer_cost) {
  const auto counts = [&](Time saving) { return subject.matters(saving) && saving > tracer_cost; };
  std::vector<Suspect> standing;
  Change applied(subject.process);
  Time remaining = subject.wall;
  for (Candidate& candidate : find_candidates(subject)) {
    Suspect& suspect = candidate.suspect;
    if (suspect.fix) {
      if (!counts(candidate.alone)) continue;
      Change together = applied;
      together.add(*suspect.fix);
      const Time after = remaining == subject.wall ? subject.wall - candidate.alone
                                                   : subject.replay.run(subject.focus, together);
      suspect.finding.saving = std::min(candidate.alone, remaining - after);
      if (!counts(*suspect.finding.saving) ||
          share_of(*suspect.finding.saving, subject.wall) < suspect.least_share)
        continue;
      applied = std::move(together);
      remaining = after;
      suspect.fix.reset();
    }
    standing.push_back(std::move(suspect));
  }
  drop_symptoms(standing);
  return standing;
}

void drop_symptoms(std::vector<Suspect>& suspects) {
  std::set<std::string_view> symptoms;
  for (const Suspect& suspect : suspects) symptoms.insert(suspect.explains.begin(), suspect.explains.end());
  std::erase_if(suspects, [&](const Suspect& suspect) { return symptoms.contains(suspect.finding.cause); });
}

}  // namespace gpuinject::analyze
