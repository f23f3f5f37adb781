#include "analyze/reports/cluster/job_view.h"

#include "analyze/analysis/thresholds.h"
#include "analyze/base/statistics.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// A process that drives several GPUs has the pace of the latest.
void compare_by_collectives(JobView& job) {
  std::vector<size_t> owners;
  std::vector<RankOrigin> origins;
  std::vector<Collectives> collectives;
  for (size_t index = 0; index < job.ranks.size(); ++index) {
    const RankDigest& rank = job.ranks[index];
    for (const Collectives& sample : rank.collectives.samples) {
      owners.push_back(index);
      origins.push_back({rank.host, rank.run_id});
      for (Collective& collective : collectives.emplace_back(sample)) {
        collective.start += rank.start_unix_ns;
        collective.end += rank.start_unix_ns;
      }
    }
  }
  RankComparison comparison = compare_ranks(origins, collectives);
  const auto lateness = [](const Pace& pace) { return std::tuple(pace.compared, pace.slow, pace.late); };
  for (size_t index = 0; index < owners.size(); ++index) {
    job.paces[owners[index]] =
        std::ranges::max(job.paces[owners[index]], comparison.paces[index], {}, lateness);
  }
  job.reference_host = job.ranks[0].host;
  for (const RankGroup& group : comparison.match.groups) {
    const auto clock = comparison.clocks.find(origins[group.members[0]].host);
    if (clock == comparison.clocks.end()) continue;
    job.reference_host = clock->second.reference;
    break;
  }
  job.clocks = std::move(comparison.clocks);
  std::erase_if(job.clocks, [&](const auto& host) { return host.second.reference != job.reference_host; });
  job.clocks.try_emplace(job.reference_host);
}

// Ranks that share no collectives hold nobody up, but the job ends with the slowest. Their steps compare only
// within one run, among those that do the same operations, and as many a step.
void compare_by_steps(JobView& job) {
  std::map<std::tuple<std::string, int64_t, int64_t>, std::vector<size_t>> alike;
  for (size_t index = 0; index < job.ranks.size(); ++index) {
    const RankDigest& rank = job.ranks[index];
    if (job.paces[index].compared || rank.steps <= 0 || rank.step_median <= 0) continue;
    alike[{rank.run_id, rank.operation_names, rank.operations / rank.steps}].push_back(index);
  }
  for (const auto& [key, members] : alike) {
    if (members.size() < 2) continue;
    std::vector<Time> medians;
    for (const size_t member : members) medians.push_back(job.ranks[member].step_median);
    const Time typical = median(medians, Middle::kLower);
    const Time scatter = chance_limit(std::move(medians));
    for (const size_t member : members) {
      const Time excess = job.ranks[member].step_median - typical;
      const int64_t steps = std::min(job.ranks[member].steps, kForever / std::max(typical + excess, typical));
      job.paces[member] = {.compared = true,
                           .slow = share_of(excess, typical) >= kLeastLongerSteps && excess > scatter,
                           .late = excess * steps,
                           .elapsed = typical * steps};
    }
  }
}

}  // namespace

Time JobView::aligned_start(const RankDigest& rank) const {
  const auto clock = clocks.find(rank.host);
  return std::clamp<Time>(rank.start_unix_ns - (clock == clocks.end() ? 0 : clock->second.ahead), 0,
                          kForever);
}

JobView::JobView(const std::vector<RankDigest>& all) : ranks(all), paces(all.size()), time{kForever, 0} {
  compare_by_collectives(*this);
  compare_by_steps(*this);

  std::map<std::string, Host> by_name;
  for (size_t index = 0; index < ranks.size(); ++index) {
    const RankDigest& rank = ranks[index];
    Host& host = by_name.try_emplace(rank.host, Host{.name = rank.host}).first->second;
    host.ranks.push_back(index);
    host.slow_ranks += paces[index].slow;
    if (paces[index].slow) slow_ranks.push_back(index);
    working_ranks += rank.operations > 0;
    const Time start = aligned_start(rank);
    time = {std::min(time.start, start), std::max(time.end, start + rank.span)};
  }
  for (auto& [name, host] : by_name) hosts.push_back(std::move(host));
  std::stable_sort(hosts.begin(), hosts.end(),
                   [](const Host& left, const Host& right) { return left.slow_ranks > right.slow_ranks; });
  std::stable_sort(slow_ranks.begin(), slow_ranks.end(),
                   [&](size_t left, size_t right) { return paces[left].late > paces[right].late; });
}

}  // namespace gpuinject::analyze
