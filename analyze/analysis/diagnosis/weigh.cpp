#include "analyze/analysis/diagnosis/weigh.h"

#include <set>

#include <array>
#include "analyze/base/parallel.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

struct Weighed {
  Candidate candidate;

  Time alone = 0;  // what its fix saves by itself

  double weight() const { return static_cast<double>(alone) * candidate.finding.cause->preference; }
};

// The tracer's effect takes a replay too, so it is one of the tasks.
std::vector<Weighed> find_candidates(const ProcessAnalysis& analysis, TracerEffect& tracer) {
  std::vector<std::optional<Weighed>> found(causes().size());
  parallel_for(found.size() + 1, [&](size_t task) {
    if (task == 0) {
      tracer = estimate_tracer_effect(analysis);
      return;
    }
    const size_t index = task - 1;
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
  put_roots_first(
      entries, [](const Weighed& entry) -> const Finding& { return entry.candidate.finding; },
      [](const Weighed& entry) { return entry.alone; });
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
// others, so savings add up. The same is done to the run with no tracer, where each must still be worth
// telling.
Weighing weigh_candidates(const ProcessAnalysis& analysis) {
  TracerEffect tracer{Edits(analysis.process)};
  std::vector<Weighed> entries = find_candidates(analysis, tracer);
  const Time untraced_wall = analysis.wall - tracer.cost;
  const bool mostly_idle = !analysis.process.operations.empty() &&
                           2 * (analysis.busy() & analysis.main_part).length() < analysis.wall;
  std::vector<Candidate> standing;
  Edits traced(analysis.process);
  Edits untraced = tracer.untraced;
  Time saved = 0;
  Time saved_untraced = 0;
  for (Weighed& entry : entries) {
    Candidate& candidate = entry.candidate;
    if (candidate.fix) {
      // A cause may ask for a large saving because healthy programs have it too. The first finding of an idle
      // GPU need not have one.
      const double least_share = mostly_idle && saved == 0 ? kSmallestShare : candidate.least_share;
      if (share_of(entry.alone, analysis.wall) < least_share) continue;
      std::array both = {traced, untraced};
      std::array<Time, 2> after{analysis.wall - entry.alone};
      parallel_for(both.size(), [&](size_t index) {
        both[index].add(*candidate.fix);
        if (index > 0 || saved > 0) after[index] = analysis.replay.run(analysis.main_part, both[index]);
      });
      const Time saving = std::min(entry.alone, analysis.wall - saved - after[0]);
      const Time untraced_saving = std::min(saving, untraced_wall - saved_untraced - after[1]);
      if (share_of(saving, analysis.wall) < least_share ||
          share_of(untraced_saving, untraced_wall) < kSmallestShare)
        continue;
      candidate.finding.saving = saving;
      candidate.finding.untraced_saving = untraced_saving;
      candidate.finding.shortens_gpu_work = candidate.fix->shortens_gpu_work();
      traced = std::move(both[0]);
      untraced = std::move(both[1]);
      saved = analysis.wall - after[0];
      saved_untraced = untraced_wall - after[1];
      candidate.fix.reset();
    }
    standing.push_back(std::move(candidate));
  }
  drop_symptoms(standing);
  return {std::move(tracer), std::move(standing)};
}

void drop_symptoms(std::vector<Candidate>& candidates) {
  std::set<std::string_view> symptoms;
  for (const Candidate& candidate : candidates)
    symptoms.insert(candidate.finding.cause->explains.begin(), candidate.finding.cause->explains.end());
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return symptoms.contains(candidate.finding.cause->name) && candidate.finding.cause_on_rank == nullptr;
  });
}

}  // namespace gpuinject::analyze
