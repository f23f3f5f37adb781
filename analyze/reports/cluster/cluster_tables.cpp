#include "analyze/reports/cluster/cluster_tables.h"

#include <fmt/core.h>

#include <tuple>

#include "analyze/analysis/diagnosis/diagnosis.h"
#include "analyze/base/units.h"
#include "analyze/model/names/short_names.h"

namespace gpuinject::analyze {
namespace {

Value if_compared(const Pace& pace, Value value) { return pace.compared ? std::move(value) : Value(); }

// An identifier and its words.
std::pair<const char*, const char*> why_late(const Pace& pace) {
  if (!pace.extra_gpu_work) return {"longer_steps", "its steps are longer"};
  if (*pace.extra_gpu_work >= pace.late / 2) return {"gpu_work", "its GPU work takes longer"};
  return {"host", "its GPU waits for its host"};
}

// How many other ranks run on one of each rank's GPUs.
std::vector<int64_t> gpu_sharers(const std::vector<RankDigest>& ranks) {
  std::map<std::string, int64_t> users;
  for (const RankDigest& rank : ranks) {
    for (const std::string& gpu : rank.gpus) ++users[gpu];
  }
  std::vector<int64_t> sharers(ranks.size());
  for (size_t index = 0; index < ranks.size(); ++index) {
    for (const std::string& gpu : ranks[index].gpus)
      sharers[index] = std::max(sharers[index], users[gpu] - 1);
  }
  return sharers;
}

struct Sighting {
  const RankDigest* rank;
  const FindingDigest* finding;

  Time weight() const { return finding->saving == kUnknown ? finding->concerned : finding->saving; }
};

// A cause, and the ranks that have it in the order of what it costs them.
struct SharedCause {
  std::vector<Sighting> sightings;

  const Sighting& typical() const { return sightings[sightings.size() / 2]; }
  auto order() const {
    const Cause* cause = find_cause(typical().finding->cause);
    return std::tuple(cause != nullptr && cause->is_error, sightings.size(), typical().weight());
  }
};

std::vector<SharedCause> causes_of(const std::vector<RankDigest>& ranks) {
  std::map<std::string, SharedCause> by_name;
  for (const RankDigest& rank : ranks) {
    for (const FindingDigest& finding : rank.findings) {
      std::vector<Sighting>& sightings = by_name[finding.cause].sightings;
      if (sightings.empty() || sightings.back().rank != &rank) sightings.push_back({&rank, &finding});
    }
  }
  std::vector<SharedCause> causes;
  for (auto& [name, cause] : by_name) {
    std::stable_sort(
        cause.sightings.begin(), cause.sightings.end(),
        [](const Sighting& left, const Sighting& right) { return left.weight() < right.weight(); });
    causes.push_back(std::move(cause));
  }
  std::stable_sort(causes.begin(), causes.end(), [](const SharedCause& left, const SharedCause& right) {
    return left.order() > right.order();
  });
  return causes;
}

}  // namespace

Table rank_table(const JobView& job) {
  Table table{.key = "ranks",
              .columns = {{"rank", "rank", Unit::kPlain},
                          {"host", "host"},
                          {"pid"},
                          {"verdict", "verdict"},
                          {"slow"},
                          {"late_ns", "late, net", Unit::kNanoseconds},
                          {"start_ns"},
                          {"wall_ns", "wall", Unit::kNanoseconds},
                          {"gpu_busy_ns", "GPU busy", Unit::kNanoseconds},
                          {"collectives"},
                          {"collective_ns", "collectives", Unit::kNanoseconds, true},
                          {"launching_ns"},
                          {"waiting_ns"},
                          {"other_calls_ns"},
                          {"outside_cuda_ns"},
                          {"steps"},
                          {"step_median_ns", "step", Unit::kNanoseconds, true},
                          {"gpu_shared_with"},
                          {"complete"},
                          {"file"}},
              .text_rows = 0};
  const std::vector<int64_t> sharers = gpu_sharers(job.ranks);
  for (size_t index = 0; index < job.ranks.size(); ++index) {
    const RankDigest& rank = job.ranks[index];
    const Pace& pace = job.paces[index];
    const Budgets& budgets = rank.budgets;
    table.rows.push_back({known(rank.rank),
                          known(rank.host),
                          rank.pid,
                          rank.verdict,
                          pace.slow,
                          if_compared(pace, pace.late),
                          job.aligned_start(rank) - job.time.start,
                          budgets.wall,
                          budgets.gpu_busy,
                          rank.collectives.count,
                          rank.collectives.total,
                          budgets.launching,
                          budgets.waiting,
                          budgets.other_calls,
                          budgets.outside_cuda,
                          rank.steps,
                          rank.steps > 0 ? Value(rank.step_median) : Value(),
                          sharers[index],
                          rank.complete,
                          rank.file});
  }
  return table;
}

Table slow_rank_table(const JobView& job) {
  Table table{.key = "slow_ranks",
              .columns = {{"", "Slow ranks"},
                          {"rank"},
                          {"host", "host"},
                          {"pid"},
                          {"late_ns", "late, net", Unit::kNanoseconds},
                          {"late_share", "share", Unit::kShare},
                          {"extra_gpu_work_ns"},
                          {"reason"},
                          {"", "why"},
                          {"file"}},
              .text_rows = job.slow_ranks.empty() ? 0U : 10U};
  for (const size_t index : job.slow_ranks) {
    const RankDigest& rank = job.ranks[index];
    const Pace& pace = job.paces[index];
    const auto [reason, words] = why_late(pace);
    table.rows.push_back({rank.label(), known(rank.rank), known(rank.host), rank.pid, pace.late,
                          share_of(pace.late, pace.elapsed), pace.extra_gpu_work, reason, words, rank.file});
  }
  return table;
}

Table host_table(const JobView& job) {
  Table table{.key = "hosts",
              .columns = {{"host", "host"},
                          {"ranks", "ranks", Unit::kCount},
                          {"slow_ranks", "slow ranks", Unit::kCount},
                          {"slow"},
                          {"clock_ahead_ns", "clock ahead", Unit::kNanoseconds},
                          {"clock_residual_ns", "residual", Unit::kNanoseconds}},
              .text_rows = 0};
  for (const Host& host : job.hosts) {
    const auto clock = job.clocks.find(host.name);
    const bool aligned = clock != job.clocks.end();
    table.rows.push_back({known(host.name), host.ranks.size(), host.slow_ranks, host.is_slow(),
                          aligned ? Value(clock->second.ahead) : Value(),
                          aligned ? Value(clock->second.residual) : Value()});
  }
  return table;
}

Table finding_table(const JobView& job) {
  Table table{.key = "findings",
              .columns = {{"cause"},
                          {"title", "Findings, as a typical rank has them"},
                          {"ranks"},
                          {"shared"},
                          {"", "ranks"},
                          {"count"},
                          {"saving_ns", "saves", Unit::kNanoseconds},
                          {"concerned_ns"},
                          {"where", "where", Unit::kText, true},
                          {"advice"},
                          {"typical_file"}}};
  for (const SharedCause& cause : causes_of(job.ranks)) {
    const FindingDigest& finding = *cause.typical().finding;
    const RankDigest& rank = *cause.typical().rank;
    const int64_t ranks = std::ssize(cause.sightings);
    const bool shared = ranks >= job.working_ranks;
    const std::string who = shared       ? "all"
                            : ranks == 1 ? rank.label()
                                         : format_count(ranks) + " of " + format_count(job.working_ranks);
    table.rows.push_back({finding.cause, finding.title, ranks, shared, who, finding.count,
                          known(finding.saving), finding.concerned, known(finding.where), finding.advice,
                          rank.file});
  }
  if (table.rows.empty()) table.text_rows = 0;
  return table;
}

Table sketch_table(const std::string& key, const std::string& title, const Sketches& sketches,
                   size_t text_rows) {
  Table table{.key = key,
              .columns = {{"name"},
                          {"short_name", title},
                          {"calls", "calls", Unit::kCount},
                          {"total_ns", "total", Unit::kNanoseconds},
                          {"min_ns"},
                          {"median_ns", "median", Unit::kNanoseconds},
                          {"p90_ns"},
                          {"p99_ns", "p99", Unit::kNanoseconds, true},
                          {"max_ns", "max", Unit::kNanoseconds, true}},
              .text_rows = sketches.empty() ? 0 : text_rows};
  std::vector<std::string> names;
  for (const auto& [name, sketch] : sketches) names.push_back(name);
  std::stable_sort(names.begin(), names.end(), [&](const std::string& left, const std::string& right) {
    return sketches.at(left).total > sketches.at(right).total;
  });
  const std::vector<std::string> short_names = key == "kernels" ? short_kernel_names(names) : names;
  for (size_t index = 0; index < names.size(); ++index) {
    const Sketch& sketch = sketches.at(names[index]);
    table.rows.push_back({names[index], short_names[index], sketch.timed() + sketch.untimed, sketch.total,
                          sketch.buckets.empty() ? Value() : Value(sketch.min), sketch.quantile(50),
                          sketch.quantile(90), sketch.quantile(99),
                          sketch.buckets.empty() ? Value() : Value(sketch.max)});
  }
  return table;
}

}  // namespace gpuinject::analyze
