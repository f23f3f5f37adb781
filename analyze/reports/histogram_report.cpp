#include <fmt/core.h>

#include <map>

#include "analyze/analysis/steps/steps.h"
#include "analyze/base/units.h"
#include "analyze/model/completeness.h"
#include "analyze/model/errors.h"
#include "analyze/reports/bins.h"
#include "analyze/reports/place_rows.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kTimeBins = 24;
constexpr size_t kBarsShown = 20;

struct Tally {
  int64_t kernels = 0;
  int64_t launches = 0;
  int64_t failed = 0;
  Time total = 0;

  void add(const Operation& kernel) {
    ++kernels;
    total += kernel.end == kUnknown ? 0 : kernel.duration();
  }
};

template <class Visit>
void for_each_kernel(const Process& process, Visit visit) {
  for (const BigVector<Operation>* operations : {&process.operations, &process.untimed}) {
    for (const Operation& operation : *operations) {
      if (operation.is_kernel() && operation.selected) visit(operation);
    }
  }
}

template <class Visit>
void for_each_launch(const Process& process, Visit visit) {
  for (const Call& call : process.calls) {
    if (call.selected && process.kind_of(call) <= CallKind::kGraphLaunch) visit(call);
  }
}

// The position of the step whose calls start around `time`, or the number of steps.
size_t step_at(std::span<const Step> steps, Time time) {
  const auto found = std::partition_point(steps.begin(), steps.end(),
                                          [time](const Step& step) { return step.host.end <= time; });
  return found != steps.end() && found->host.contains(time) ? found - steps.begin() : steps.size();
}

struct NameTally : Tally {
  PlaceTally places;
  Index name = 0;
  int64_t in_graphs = 0;
  int64_t in_steady_steps = 0;
};

void add_names(Report& report, const Run& run, bool whole_stacks, Table launches) {
  const Trace& trace = run.trace;
  const Places& places = run.places();
  std::vector<NameTally> names(trace.operation_names.size(), {{}, PlaceTally(places)});
  int64_t steady_steps = 0;
  for (size_t index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    const std::span<const Step> steady = run.steps()[index].steady();
    steady_steps += std::ssize(steady);
    for_each_kernel(process, [&](const Operation& kernel) {
      NameTally& tally = names[kernel.name];
      tally.name = kernel.name;
      tally.add(kernel);
      tally.in_graphs += kernel.in_graph ? 1 : 0;
      tally.in_steady_steps += step_at(steady, kernel.issued) < steady.size() ? 1 : 0;
      tally.places.add_operation(process, kernel, kernel.end == kUnknown ? 0 : kernel.duration());
    });
  }
  std::erase_if(names, [](const NameTally& tally) { return tally.kernels == 0; });
  std::sort(names.begin(), names.end(), [&](const NameTally& left, const NameTally& right) {
    return std::tie(right.kernels, right.total, trace.operation_names[left.name].name) <
           std::tie(left.kernels, left.total, trace.operation_names[right.name].name);
  });
  Table& table = report.add(Table{.columns = {{"name", ""},
                                              {"short_name", "kernel"},
                                              {"calls", "runs", Unit::kCount},
                                              {"per_step", steady_steps > 0 ? "a step" : "", Unit::kCount},
                                              {"in_graphs", ""},
                                              {"total_ns", "total", Unit::kNanoseconds, true},
                                              {"where", ""}},
                                  .text_rows = kBarsShown});
  PlaceRows place_rows(trace, "kernel", "GPU time");
  for (const NameTally& tally : names) {
    const OperationName& name = trace.operation_names[tally.name];
    const std::vector<Place> where = tally.places.places();
    table.rows.push_back({name.name, name.short_name, tally.kernels,
                          steady_steps > 0 ? share_of(tally.in_steady_steps, steady_steps) : Value(),
                          tally.in_graphs, tally.total, first_place(where)});
    place_rows.add(name.short_name, where);
  }
  add_bars(table, "calls");
  report.add(std::move(launches));
  place_rows.add_to(report, "Where they are launched:", whole_stacks);
}

Table durations_table(const Trace& trace) {
  std::map<Time, Tally> bins;  // by their end
  for (const Process& process : trace.processes) {
    for_each_kernel(process, [&](const Operation& kernel) {
      if (kernel.end != kUnknown) bins[next_round_number(kernel.duration())].add(kernel);
    });
  }
  Table table{.sentence = "Kernels by how long they ran:",
              .columns = {{"from_ns", "from", Unit::kNanoseconds},
                          {"to_ns", "to under", Unit::kNanoseconds},
                          {"calls", "kernels", Unit::kCount},
                          {"total_ns", "total", Unit::kNanoseconds}},
              .text_rows = SIZE_MAX};
  for (Time from = 0; !bins.empty() && from < bins.rbegin()->first; from = next_round_number(from)) {
    const Time to = next_round_number(from);
    if (to >= bins.begin()->first) table.rows.push_back({from, to, bins[to].kernels, bins[to].total});
  }
  add_bars(table, "calls");
  return table;
}

Table time_table(const Trace& trace) {
  const TimeBins bins(trace.window.hull(), kTimeBins);
  std::vector<Tally> tallies(bins.size());
  for (const Process& process : trace.processes) {
    for_each_kernel(process, [&](const Operation& kernel) {
      const Time time = kernel.start != kUnknown ? kernel.start : kernel.issued;
      if (time != kUnknown) tallies[bins.bin_of(time)].add(kernel);
    });
    for_each_launch(process, [&](const Call& call) { ++tallies[bins.bin_of(call.start)].launches; });
  }
  Table table{.sentence = fmt::format("Kernels and launch calls that started in each {}:",
                                      format_duration(bins.width())),
              .columns = {{"start_ns", "from", Unit::kInstant},
                          {"end_ns", ""},
                          {"launch_calls", "launch calls", Unit::kCount},
                          {"calls", "kernels", Unit::kCount},
                          {"total_ns", "total", Unit::kNanoseconds}},
              .text_rows = SIZE_MAX};
  for (size_t bin = 0; bin < bins.size(); ++bin) {
    const Tally& tally = tallies[bin];
    table.rows.push_back({bins[bin].start, bins[bin].end, tally.launches, tally.kernels, tally.total});
  }
  add_bars(table, "calls");
  return table;
}

// Adds a row for each step to `each`, and one for each run of steps with the same counts to `runs`.
void add_steps_of(const Process& process, const Steps& steps, Table& each, Table& runs) {
  const std::span<const Step> all(steps.all.begin(), steps.all.end());
  std::vector<Tally> tallies(all.size() + 1);
  for_each_kernel(process,
                  [&](const Operation& kernel) { tallies[step_at(all, kernel.issued)].add(kernel); });
  for_each_launch(process, [&](const Call& call) { ++tallies[step_at(all, call.start)].launches; });
  for (size_t step = 0, first = 0; step < all.size(); ++step) {
    const Tally& tally = tallies[step];
    each.rows.push_back({process.info.pid, step + 1, all[step].host.start, step < steps.warm_up,
                         tally.launches, tally.kernels, tally.total});
    const Tally& next = tallies[step + 1];
    if (step + 1 < all.size() && next.kernels == tally.kernels && next.launches == tally.launches) continue;
    runs.rows.push_back(
        {process.label(),
         first == step ? std::to_string(step + 1) : fmt::format("{} to {}", first + 1, step + 1),
         tally.launches, tally.kernels});
    first = step + 1;
  }
}

void add_steps(Report& report, const Run& run) {
  const Trace& trace = run.trace;
  Table& each = report.add(Table{.columns = {{"pid", "pid", Unit::kPlain},
                                             {"step", "step", Unit::kPlain},
                                             {"start_ns", "from", Unit::kInstant},
                                             {"warm_up", "warm-up"},
                                             {"launch_calls", "launch calls", Unit::kCount},
                                             {"calls", "kernels", Unit::kCount},
                                             {"total_ns", "total", Unit::kNanoseconds}},
                                 .text_rows = 0});
  Table& runs = report.add(Table{.key = "",
                                 .sentence = "Launch calls and kernels in each step:",
                                 .columns = {{"process", trace.processes.size() > 1 ? "process" : ""},
                                             {"steps", "steps", Unit::kPlain},
                                             {"launch_calls", "launch calls", Unit::kCount},
                                             {"calls", "kernels", Unit::kCount}},
                                 .text_rows = kBarsShown});
  for (size_t index = 0; index < trace.processes.size(); ++index) {
    add_steps_of(trace.processes[index], run.steps()[index], each, runs);
  }
  add_bars(runs, "calls");
  if (each.rows.empty()) {
    report.warnings.emplace_back(
        "No steps were found: the launches do not repeat, and no NVTX range marks a step.");
  }
}

// Sets `all` to the sums. A kernel whose call is not in the trace counts only there.
Table launches_table(const Trace& trace, Tally& all) {
  std::map<std::string_view, Tally> by_call;
  for (const Process& process : trace.processes) {
    for_each_launch(process, [&](const Call& call) {
      Tally& tally = by_call[trace.name_of(process, call).name];
      ++tally.launches;
      tally.failed += is_failure(process.site_of(call)) ? 1 : 0;
    });
    std::vector<int64_t> by_site(process.sites.size());
    for_each_kernel(process, [&](const Operation& kernel) {
      all.add(kernel);
      if (kernel.call != kNone) ++by_site[process.calls[kernel.call].site];
    });
    for (Index site = 0; site < by_site.size(); ++site) {
      if (by_site[site] > 0)
        by_call[trace.call_names[process.sites[site].name].name].kernels += by_site[site];
    }
  }
  std::vector<std::pair<std::string_view, Tally>> ranked(by_call.begin(), by_call.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto& left, const auto& right) {
    return left.second.launches > right.second.launches;
  });
  Table table{.key = "launches", .sentence = "The calls that launched them:"};
  for (const auto& [name, tally] : ranked) {
    table.rows.push_back({name, tally.launches, tally.failed, tally.kernels});
    all.launches += tally.launches;
    all.failed += tally.failed;
  }
  table.columns = {{"name", "call"},
                   {"calls", "calls", Unit::kCount},
                   {"failed", all.failed > 0 ? "failed" : "", Unit::kCount},
                   {"kernels", "kernels run", Unit::kCount}};
  if (all.kernels == 0) table.sentence = "The launch calls:";
  return table;
}

}  // namespace

Report histogram_report(const Run& run, HistogramBy by, bool whole_stacks) {
  const Trace& trace = run.trace;
  Tally all;
  Table launches = launches_table(trace, all);
  Report report = start_report(trace);
  report.set("kernels", all.kernels);
  report.set("launch_calls", all.launches);
  report.set("failed_launch_calls", all.failed);
  if (all.kernels == 0) {
    report.warnings.push_back(why_no_kernels(trace));
  } else {
    report.say(
        fmt::format("{} ran, and the host made {}{}.", counted(all.kernels, "kernel"),
                    counted(all.launches, "launch call"),
                    all.failed > 0 ? fmt::format(", of which {} failed", format_count(all.failed)) : ""));
  }
  if (by == HistogramBy::kName) add_names(report, run, whole_stacks, std::move(launches));
  if (by == HistogramBy::kDuration) report.add(durations_table(trace));
  if (by == HistogramBy::kTime) report.add(time_table(trace));
  if (by == HistogramBy::kStep) add_steps(report, run);
  return report;
}

}  // namespace gpuinject::analyze
