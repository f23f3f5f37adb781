// The launching thread is ready to run, but has no core.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

// A gap before a call, or the call's own time.
struct Delay {
  Interval time;
  Index call = kNone;
};

// The scheduler takes a core away for a millisecond or more, so the longest delays are where the thread had
// none.
std::vector<Delay> longest_delays(const ProcessAnalysis& analysis, const CoreWait& wait) {
  const Process& process = analysis.process;
  std::vector<Delay> delays;
  Time previous = wait.time.start;
  for (const Call& call : process.calls_in(wait.time)) {
    if (process.thread_of(call) != wait.thread) continue;
    const auto index = static_cast<Index>(&call - process.calls.begin());
    delays.push_back({{previous, call.start}});
    delays.push_back({{call.end - analysis.own_time(index), call.end}, index});
    previous = call.end;
  }
  delays.push_back({{previous, wait.time.end}});
  std::erase_if(delays, [](const Delay& delay) { return delay.time.length() < kLongHostGap; });
  std::ranges::sort(delays, std::greater(), [](const Delay& delay) { return delay.time.length(); });
  return delays;
}

std::string describe_cores(const CoreWait& wait) {
  std::string text = wait.threads > 0 && wait.cores > 0
                         ? fmt::format("; the process has {} for {}", counted(wait.threads, "thread"),
                                       counted(wait.cores, "core"))
                         : "";
  if (wait.quota_millicores > 0)
    text +=
        fmt::format("; its cgroup's quota is {:g} cores", static_cast<double>(wait.quota_millicores) / 1000);
  return text;
}

std::optional<Candidate> find_cpu_starved(const ProcessAnalysis& analysis) {
  Edits fix(analysis.process);
  BigVector<Interval> gaps;
  Instances delays;
  const CoreWait* worst = nullptr;
  Time waited = 0;
  for (const CoreWait& wait : analysis.process.core_waits) {
    Time left = time_lost(wait, analysis.process, analysis.timeline);
    if (left == 0 || !analysis.main_part.contains(wait.time.end - 1)) continue;
    waited += left;
    if (worst == nullptr || wait.waited > worst->waited) worst = &wait;
    for (const Delay& delay : longest_delays(analysis, wait)) {
      if (left < (delay.call == kNone ? 1 : delay.time.length() / 2)) continue;
      const Interval lost{delay.time.start, delay.time.start + std::min(left, delay.time.length())};
      delay.call == kNone ? gaps.push_back(lost) : fix.edit_call(delay.call, Edits::kNoDriverTime);
      delays.add(lost);
      left -= lost.length();
    }
  }
  if (worst == nullptr || share_of(waited, analysis.wall) < kLeastShareStarved) return {};

  fix.remove_host_time(IntervalSet::union_of(std::move(gaps)));
  Finding finding = delays.finding(analysis);
  finding.title = fmt::format("The launching thread waits for a core for {}", analysis.time_per_step(waited));
  finding.evidence =
      fmt::format("ready to run, but without a core {} of the time{}",
                  format_share(std::min(share_of(waited, analysis.wall), 1.0)), describe_cores(*worst));
  finding.advice = analysis.advice({"cpu_starved"}, {});
  finding.assumption = "the thread has a core of its own";
  finding.verdict = Verdict::kHostBound;
  finding.reason = "the launching thread is starved of CPU time";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause cpu_starved_cause() {
  return {.name = "cpu_starved",
          .parent = "host_work",
          .in_process = find_cpu_starved,
          .preference = kFixOfWholeLoop};
}

}  // namespace gpuinject::analyze
