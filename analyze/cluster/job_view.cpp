#include "analyze/cluster/job_view.h"

namespace gpuinject::analyze {

JobView::JobView(const std::vector<RankDigest>& all) : ranks(all), time{kForever, 0} {
  const std::vector<Cohort> cohorts = find_cohorts(ranks);
  paces = measure_paces(ranks, cohorts);
  clocks = align_clocks(ranks, cohorts);

  std::map<std::string, Host> by_name;
  for (size_t index = 0; index < ranks.size(); ++index) {
    const RankDigest& rank = ranks[index];
    Host& host = by_name.try_emplace(rank.host, Host{.name = rank.host}).first->second;
    host.ranks.push_back(index);
    host.slow_ranks += paces[index].slow;
    if (paces[index].slow) slow_ranks.push_back(index);
    working_ranks += rank.operations > 0;
    const Time start = clocks.aligned_start(rank);
    time = {std::min(time.start, start), std::max(time.end, start + rank.span)};
  }
  for (auto& [name, host] : by_name) hosts.push_back(std::move(host));
  std::stable_sort(hosts.begin(), hosts.end(),
                   [](const Host& left, const Host& right) { return left.slow_ranks > right.slow_ranks; });
  std::stable_sort(slow_ranks.begin(), slow_ranks.end(),
                   [&](size_t left, size_t right) { return paces[left].late > paces[right].late; });
}

}  // namespace gpuinject::analyze
