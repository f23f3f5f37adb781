#include "analyze/cluster/stragglers.h"

#include <map>
#include <tuple>

#include "analyze/output/units.h"

namespace gpuinject::analyze {
namespace {

// A slow rank costs the others at least this share of the time.
constexpr double kLeastLateShare = 0.02;
// With no collectives to tie ranks together, their steps differ more by chance.
constexpr double kLeastLongerSteps = 0.10;
// It also stands out by this many times the distance from the median to a quartile. For normal noise that is
// 5.4 deviations, which a job of 100,000 ranks seldom reaches by chance.
constexpr double kLeastSpreads = 8;

bool stands_out(Time excess, Time spread) {
  return static_cast<double>(excess) > kLeastSpreads * static_cast<double>(spread);
}

// A median of these favours the lesser of two, so that of two ranks the faster is the typical one.
std::vector<Time> negated(std::vector<Time> values) {
  for (Time& value : values) value = -value;
  return values;
}

std::vector<Time> growths(const Cohort& cohort, const std::vector<RankDigest>& ranks, Time Checkpoint::*total,
                          size_t first, size_t last) {
  std::vector<Time> values;
  values.reserve(cohort.members.size());
  for (const size_t member : cohort.members)
    values.push_back(cohort.growth(ranks[member], total, first, last));
  return values;
}

// For each member, the most that it was late between two checkpoints.
std::vector<Time> worst_stretches(const Cohort& cohort, const std::vector<RankDigest>& ranks) {
  std::vector<Time> worst(cohort.members.size());
  for (size_t index = 1; index < cohort.checkpoints; ++index) {
    const std::vector<Time> waited = growths(cohort, ranks, &Checkpoint::in_collectives, index - 1, index);
    const Time typical = median(waited);
    for (size_t member = 0; member < worst.size(); ++member) {
      worst[member] = std::max(worst[member], typical - waited[member]);
    }
  }
  return worst;
}

// The first collective only shows who started last, so the comparison begins at its end.
void compare_collectives(const Cohort& cohort, const std::vector<RankDigest>& ranks,
                         std::vector<Pace>& paces) {
  const size_t last = cohort.checkpoints - 1;
  const std::vector<Time> waited = growths(cohort, ranks, &Checkpoint::in_collectives, 0, last);
  const std::vector<Time> worked = growths(cohort, ranks, &Checkpoint::other_work, 0, last);
  const std::vector<Time> worst = worst_stretches(cohort, ranks);
  const Time elapsed = median(growths(cohort, ranks, &Checkpoint::end, 0, last));
  const Time typical_wait = median(waited);
  const Time typical_work = -median(negated(worked));
  // Slow ranks lie below the median, so they do not widen this.
  const Time spread = quartile(waited, 3) - typical_wait;
  for (size_t member = 0; member < cohort.members.size(); ++member) {
    const Time late = typical_wait - waited[member];
    // One pause, such as to compile or to save the model, does not make a rank slow.
    const Time lasting = late > 0 ? late - worst[member] : 0;
    paces[cohort.members[member]] = {
        .evidence = Evidence::kCollectives,
        .slow = share_of(lasting, elapsed) >= kLeastLateShare && stands_out(lasting, spread),
        .late = late,
        .elapsed = elapsed,
        .extra_gpu_work = worked[member] - typical_work};
  }
}

void compare_steps(const std::vector<size_t>& members, const std::vector<RankDigest>& ranks,
                   std::vector<Pace>& paces) {
  std::vector<Time> medians;
  medians.reserve(members.size());
  for (const size_t member : members) medians.push_back(ranks[member].step_median);
  const Time typical = -median(negated(medians));
  const Time spread = quartile(negated(medians), 3) + typical;
  for (const size_t member : members) {
    const Time excess = ranks[member].step_median - typical;
    const int64_t steps = std::min(ranks[member].steps, kForever / std::max(typical + excess, typical));
    paces[member] = {.evidence = Evidence::kSteps,
                     .slow = share_of(excess, typical) >= kLeastLongerSteps && stands_out(excess, spread),
                     .late = excess * steps,
                     .elapsed = typical * steps};
  }
}

}  // namespace

std::vector<Pace> measure_paces(const std::vector<RankDigest>& ranks, const std::vector<Cohort>& cohorts) {
  std::vector<Pace> paces(ranks.size());
  for (const Cohort& cohort : cohorts) compare_collectives(cohort, ranks, paces);

  // Steps compare only among the ranks of one run that do the same operations, and as many a step.
  std::map<std::tuple<std::string, int64_t, int64_t>, std::vector<size_t>> alike;
  for (size_t index = 0; index < ranks.size(); ++index) {
    const RankDigest& rank = ranks[index];
    if (paces[index].evidence != Evidence::kNone || rank.steps <= 0 || rank.step_median <= 0) continue;
    alike[{rank.run_id, rank.operation_names, rank.operations / rank.steps}].push_back(index);
  }
  for (const auto& [key, members] : alike) {
    if (members.size() > 1) compare_steps(members, ranks, paces);
  }
  return paces;
}

}  // namespace gpuinject::analyze
