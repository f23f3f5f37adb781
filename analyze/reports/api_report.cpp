#include <fmt/core.h>

#include <map>
#include <set>

#include "analyze/base/units.h"
#include "analyze/model/completeness.h"
#include "analyze/model/each_call.h"
#include "analyze/model/errors.h"
#include "analyze/model/reading/catalog_reader.h"
#include "analyze/reports/distribution.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

struct CallGroup {
  Index name = 0;
  const Process* process = nullptr;  // these two only by thread
  const Thread* thread = nullptr;
  Distribution durations;
  int64_t failed = 0;
};

struct Calls {
  std::map<std::tuple<std::string_view, Index, Index>, CallGroup> groups;
  std::map<std::pair<Index, int64_t>, int64_t> failures;  // by name and result
  int64_t count = 0;
  Time total = 0;
};

void gather(const Trace& trace, Index index, ApiBy by, Calls& calls) {
  const Process& process = trace.processes[index];
  std::vector<CallGroup*> groups;
  for (const Site& site : process.sites) {
    const std::string_view name = trace.call_names[site.name].name;
    const auto key =
        by == ApiBy::kThread ? std::tuple(name, index, site.thread) : std::tuple(name, kNone, kNone);
    const CallGroup empty{site.name, &process, &process.threads[site.thread]};
    groups.push_back(&calls.groups.try_emplace(key, empty).first->second);
  }
  std::vector<int64_t> counts(process.sites.size());
  for_each_selected_call(trace, process, [&](const Call& call) {
    groups[call.site]->durations.add(call.duration());
    ++counts[call.site];
    calls.total += call.duration();
  });
  for (Index site = 0; site < counts.size(); ++site) {
    calls.count += counts[site];
    if (counts[site] == 0 || !is_failure(process.sites[site])) continue;
    groups[site]->failed += counts[site];
    calls.failures[{process.sites[site].name, process.sites[site].result}] += counts[site];
  }
}

Table calls_table(const Trace& trace, Calls& calls, ApiBy by) {
  std::vector<CallGroup*> ranked;
  for (auto& entry : calls.groups) {
    if (entry.second.durations.totals().count > 0) ranked.push_back(&entry.second);
  }
  std::stable_sort(ranked.begin(), ranked.end(), [](const CallGroup* left, const CallGroup* right) {
    return left->durations.totals().total > right->durations.totals().total;
  });
  Table table{.columns = {{"name", "call"}}, .text_rows = 20};
  if (by == ApiBy::kThread)
    append(table.columns, {{"pid", ""}, {"tid", "thread", Unit::kPlain}, {"thread_name", ""}});
  add_distribution_columns(table.columns);
  table.columns.push_back({"failed", ""});
  for (CallGroup* group : ranked) {
    Row& row = table.rows.emplace_back(Row{trace.call_names[group->name].name});
    if (by == ApiBy::kThread)
      append(row, {group->process->info.pid, group->thread->tid, known(group->thread->name)});
    add_distribution(row, group->durations, calls.total);
    row.emplace_back(group->failed);
  }
  return table;
}

Table failures_table(const Trace& trace, const Calls& calls) {
  std::vector<std::pair<std::pair<Index, int64_t>, int64_t>> ranked(calls.failures.begin(),
                                                                    calls.failures.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& left, const auto& right) { return left.second > right.second; });
  Table table{
      .key = "failures",
      .sentence = "These calls failed:",
      .columns = {{"name", ""}, {"result", ""}, {"message", "error"}, {"calls", "calls", Unit::kCount}}};
  for (const auto& [failure, count] : ranked) {
    const CallName& name = trace.call_names[failure.first];
    table.rows.push_back({name.name, failure.second, describe_result(name, failure.second), count});
  }
  return table;
}

void note_what_is_missing(Report& report, const Trace& trace) {
  std::set<std::string> untraced;
  int64_t unlisted_polls = 0;
  bool has_results = false;
  for (const Process& process : trace.processes) {
    untraced.insert(process.untraced_calls.begin(), process.untraced_calls.end());
    for (const Site& site : process.sites) has_results |= site.result != kUnknown;
    for (const Call& call : process.calls) {
      if (call.polls > 0 && call.selected && process.site_of(call).name == kInferredPollName)
        unlisted_polls += call.polls;
    }
  }
  report.set("unlisted_polls", unlisted_polls);
  if (unlisted_polls > 0) {
    report.warnings.push_back(fmt::format(
        "Nsight Systems recorded no call for {}, so this table lacks them; 'stalls' has their time.",
        counted(unlisted_polls, "poll")));
  }
  if (!has_results) report.say("This trace does not say whether calls failed.", Style::kFaint);
  if (untraced.empty()) return;
  report.say(fmt::format("Not traced: {} that cannot block, such as {}. GPUINJECT_API=all includes them.",
                         counted(std::ssize(untraced), "getter"), *untraced.begin()),
             Style::kFaint);
}

}  // namespace

Report api_report(const Trace& trace, ApiBy by) {
  Calls calls;
  for (Index process = 0; process < trace.processes.size(); ++process) gather(trace, process, by, calls);
  Report report = start_report(trace);
  report.set("calls", calls.count);
  report.set("total_ns", calls.total);
  if (calls.count == 0) {
    report.say(trace.filter.empty() ? "The trace holds no CUDA call." : "No CUDA call matches the filters.");
  } else {
    report.say(fmt::format(
        "{} took {} over all threads, in {} of wall time. Time in a call that waits is "
        "not time lost: 'stalls' tells what it cost.",
        counted(calls.count, "CUDA call"), format_duration(calls.total), format_duration(trace.wall())));
  }
  report.add(calls_table(trace, calls, by));
  report.add(failures_table(trace, calls));
  if (calls.count > 0) note_what_is_missing(report, trace);
  return report;
}

}  // namespace gpuinject::analyze
