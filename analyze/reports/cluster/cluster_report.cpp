#include "analyze/reports/cluster/cluster_report.h"

#include <fmt/core.h>

#include <cstdlib>
#include <set>

#include "analyze/base/units.h"
#include "analyze/reports/cluster/cluster_tables.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kMostNamed = 5;

// "a, b, c and 4 more", where `count` says how many there are in all.
std::string some_of(const std::vector<std::string>& names, int64_t count) {
  const int64_t shown = std::min<int64_t>(std::ssize(names), kMostNamed);
  std::string text;
  for (int64_t index = 0; index < shown; ++index) text += (index == 0 ? "" : ", ") + names[index];
  return count > shown ? fmt::format("{} and {} more", text, format_count(count - shown)) : text;
}

// Ranks are numbered from 0, so a number below the highest that has no file is missing. Returns whether any
// is.
bool warn_of_rank_numbers(const std::vector<RankDigest>& ranks, Report& report) {
  std::vector<std::string> missing;
  int64_t missing_count = 0;
  int64_t previous = -1;
  for (const RankDigest& rank : ranks) {
    if (rank.rank <= previous) continue;
    for (int64_t number = previous + 1; number < rank.rank && missing.size() < kMostNamed; ++number) {
      missing.push_back(std::to_string(number));
    }
    missing_count += rank.rank - 1 - previous;
    previous = rank.rank;
  }
  if (missing_count == 0) return false;
  report.warnings.push_back(fmt::format("Nothing was read of rank{} {}.", missing_count == 1 ? "" : "s",
                                        some_of(missing, missing_count)));
  return true;
}

void warn_of_ranks(const std::vector<RankDigest>& ranks, Report& report) {
  std::set<std::string> runs;
  std::vector<const RankDigest*> troubled;
  for (const RankDigest& rank : ranks) {
    if (!rank.run_id.empty()) runs.insert(rank.run_id);
    if (!rank.warnings.empty()) troubled.push_back(&rank);
  }
  if (runs.size() > 1) {
    report.warnings.push_back(fmt::format("The files are of {} runs, and are read as one job.", runs.size()));
  }
  if (troubled.empty()) return;
  const std::string others =
      troubled.size() == 1 ? "" : fmt::format(" ({} have warnings.)", counted(std::ssize(troubled), "rank"));
  report.warnings.push_back(fmt::format("{}: {}{}", troubled[0]->label(), troubled[0]->warnings[0], others));
}

void add_heading(const Digest& digest, const JobView& job, bool all_read, Report& report) {
  const bool complete = all_read && std::all_of(job.ranks.begin(), job.ranks.end(),
                                                [](const auto& rank) { return rank.complete; });
  report.set("rank_count", job.ranks.size());
  report.set("host_count", job.hosts.size());
  report.set("wall_ns", job.time.length());
  report.set("complete", complete);
  report.set("filter", known(digest.filter));
  report.set("quantile_relative_error", Sketch::kRelativeError);
  report.say(
      fmt::format("{} on {} · {} · {}{}", counted(std::ssize(job.ranks), "rank"),
                  counted(std::ssize(job.hosts), "host"), format_duration(job.time.length()),
                  complete ? "complete" : "incomplete", digest.filter.empty() ? "" : " · " + digest.filter),
      Style::kFaint);
  report.say("");
}

std::string describe_slow_ranks(const JobView& job, bool all_read) {
  const int64_t compared = std::ranges::count_if(job.paces, &Pace::compared);
  if (compared == 0) return "The ranks cannot be compared: they share neither collectives nor steps.";
  if (job.slow_ranks.empty()) {
    return all_read && compared == job.working_ranks
               ? "No rank is slower than the others."
               : fmt::format("None is slow among the {} ranks that can be compared.", format_count(compared));
  }
  const RankDigest& rank = job.ranks[job.slow_ranks[0]];
  const Pace& pace = job.paces[job.slow_ranks[0]];
  const std::string who = rank.host.empty() ? rank.label() : fmt::format("{} on {}", rank.label(), rank.host);
  const std::string share = format_share(share_of(pace.late, pace.elapsed));
  return fmt::format("{} slow. {}", counted(std::ssize(job.slow_ranks), "rank is", "ranks are"),
                     pace.extra_gpu_work
                         ? fmt::format("The others wait in collectives for {}, {} of the time.", who, share)
                         : fmt::format("The steps of {} take {} longer than is typical.", who, share));
}

void add_verdict(const JobView& job, bool all_read, Report& report) {
  const std::string sentence = describe_slow_ranks(job, all_read);
  report.set("sentence", sentence);
  report.say(sentence, Style::kStrong);
  std::vector<std::string> hosts;
  for (const Host& host : job.hosts) {
    if (!host.is_slow() || host.name.empty() || job.hosts.size() == 1) continue;
    hosts.push_back(fmt::format("{} ({} of its {} ranks)", host.name, host.slow_ranks, host.ranks.size()));
  }
  if (hosts.empty()) return;
  report.say(fmt::format("Slow host{}: {}.", hosts.size() == 1 ? "" : "s", some_of(hosts, std::ssize(hosts))),
             Style::kStrong);
}

void add_budgets(const JobView& job, Report& report) {
  const auto mean_share = [&](auto part) {
    double sum = 0;
    for (const RankDigest& rank : job.ranks) {
      if (rank.operations > 0) sum += share_of(part(rank), rank.budgets.wall);
    }
    return format_share(sum / static_cast<double>(job.working_ranks));
  };
  const auto budget = [&](Time Budgets::*part) {
    return mean_share([part](const RankDigest& rank) { return rank.budgets.*part; });
  };
  if (job.working_ranks == 0) return;
  report.say("");
  report.add(
      Line{.text = fmt::format("busy {}    idle {}    in collectives {}    (means over the ranks)",
                               budget(&Budgets::gpu_busy), budget(&Budgets::gpu_idle),
                               mean_share([](const RankDigest& rank) { return rank.collectives.total; })),
           .lead = "GPU    "});
  report.add(Line{.text = fmt::format("waiting {}    outside CUDA {}    launching {}    other {}",
                                      budget(&Budgets::waiting), budget(&Budgets::outside_cuda),
                                      budget(&Budgets::launching), budget(&Budgets::other_calls)),
                  .lead = "Host   "});
}

void add_clocks(const JobView& job, Report& report) {
  HostClock worst;
  for (const auto& [name, clock] : job.clocks) {
    worst = {{},
             std::max(worst.ahead, std::abs(clock.ahead)),
             std::max(worst.residual, clock.residual),
             worst.collectives == 0 ? clock.collectives : std::min(worst.collectives, clock.collectives)};
  }
  const int64_t unaligned = std::ssize(job.hosts) - std::ssize(job.clocks);
  const bool aligned = job.clocks.size() > 1;
  std::string sentence = unaligned == 0
                             ? "The files name one host or none, so one clock is assumed."
                             : "No collectives tie the hosts together, so each keeps its own clock.";
  if (aligned) {
    sentence = fmt::format(
        "Clocks are aligned with {}'s by the ends of {}. They were up to {} apart, and the ends then agree "
        "to {}.",
        job.reference_host, counted(worst.collectives, "collective"), format_duration(worst.ahead),
        format_duration(worst.residual));
    if (unaligned > 0) sentence += fmt::format(" {} could not be aligned.", counted(unaligned, "host"));
  }
  report.set("clocks.method", aligned ? "collective_ends" : unaligned == 0 ? "one_host" : "host_clocks");
  report.set("clocks.reference_host", known(job.reference_host));
  report.set("clocks.collectives", worst.collectives);
  report.set("clocks.max_offset_ns", aligned ? Value(worst.ahead) : Value());
  report.set("clocks.residual_ns", aligned ? Value(worst.residual) : Value());
  report.set("clocks.unaligned_hosts", unaligned);
  report.set("clocks.sentence", sentence);
  report.say("");
  report.say(sentence, Style::kFaint);
}

Table left_out_table(const std::vector<std::string>& sentences, Report& report) {
  Table table{.key = "left_out", .columns = {{"problem", "Files left out"}}, .text_rows = 0};
  for (const std::string& sentence : sentences) {
    if (table.rows.size() < kMostNamed) report.warnings.push_back("Left out: " + sentence);
    table.rows.push_back({sentence});
  }
  if (sentences.size() > kMostNamed) {
    report.warnings.push_back(fmt::format("{} were left out in all; see --table left_out.",
                                          counted(std::ssize(sentences), "file")));
  }
  return table;
}

}  // namespace

Report cluster_report(const Digest& digest) {
  const JobView job(digest.ranks);
  Report report;
  Table left_out = left_out_table(digest.left_out, report);
  const bool all_read = !warn_of_rank_numbers(digest.ranks, report) && digest.left_out.empty();
  warn_of_ranks(digest.ranks, report);
  add_heading(digest, job, all_read, report);
  add_verdict(job, all_read, report);
  add_budgets(job, report);
  report.add(rank_table(job));
  report.add(slow_rank_table(job));
  report.add(host_table(job));
  report.add(finding_table(job));
  report.add(sketch_table("kernels", "Kernels of all ranks", digest.kernels, 8));
  report.add(sketch_table("transfers", "Copies and memsets", digest.transfers, 4));
  report.add(sketch_table("calls", "Calls", digest.calls, 0));
  report.add(std::move(left_out));
  add_clocks(job, report);
  report.say(
      fmt::format(
          "Counts and totals are exact; quantiles are within {:.1f}%. More: --table ranks, hosts or calls.",
          Sketch::kRelativeError * 100),
      Style::kFaint);
  return report;
}

}  // namespace gpuinject::analyze
