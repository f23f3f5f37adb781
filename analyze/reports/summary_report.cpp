#include <fmt/core.h>

#include <cmath>
#include <set>

#include "analyze/analysis/thresholds.h"
#include "analyze/base/parallel.h"
#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"
#include "analyze/model/totals.h"
#include "analyze/reports/finding_lines.h"
#include "analyze/reports/host_split.h"
#include "analyze/reports/kernel_origins.h"
#include "analyze/reports/kernel_roles.h"
#include "analyze/reports/reports.h"
#include "analyze/reports/tail_lines.h"

namespace gpuinject::analyze {
namespace {

std::string describe_gpus(const Trace& trace, const Timeline& timeline) {
  std::set<std::string> models;
  for (const Index gpu : timeline.used_gpus) models.insert(trace.gpus[gpu].properties.name);
  const size_t count = timeline.used_gpus.size();
  if (models.size() != 1 || models.begin()->empty())
    return count == 0 ? "no GPU work recorded" : counted(count, "GPU");
  return count == 1 ? *models.begin() : fmt::format("{} × {}", count, *models.begin());
}

// "/opt/venv/bin/python train.py" is "python train.py".
std::string short_command(const Trace& trace, Index process) {
  constexpr size_t kLongest = 28;
  const std::string& command = trace.processes.empty() || trace.processes[process].info.command.empty()
                                   ? trace.path
                                   : trace.processes[process].info.command;
  const size_t slash = command.starts_with("./")
                           ? std::string::npos
                           : command.rfind('/', std::min(command.find(' '), command.size() - 2));
  return cut_in_middle(valid_utf8(command.substr(slash + 1)), kLongest, false);
}

void add_heading(Report& report, const Run& run) {
  const Trace& trace = run.trace;
  const std::string time =
      format_duration(trace.wall()) + (trace.filter.range.empty() ? "" : " in " + trace.filter.range);
  const size_t warnings = report.warnings.size() - report.failures;
  report.say(fmt::format("{} · {} · {} · {} · {}", short_command(trace, run.main_process()),
                         counted(trace.processes.size(), "process", "processes"),
                         describe_gpus(trace, run.timeline()), time,
                         warnings == 0 ? "complete, nothing lost" : counted(warnings, "warning")),
             Style::kFaint);
  report.say("");
}

using Parts = std::vector<std::pair<std::string_view, Time>>;

std::string describe_budget(const Parts& parts, Time wall) {
  std::string text;
  for (const auto& [name, time] : parts) {
    if (time > 0)
      text += fmt::format("{}{} {} ({})", text.empty() ? "" : "   ", name, format_duration(time),
                          format_share(share_of(time, wall)));
  }
  return text.empty() ? "-" : text;
}

void set_budget_fields(Report& report, const std::string& gpu, const std::string& host,
                       const Budgets& budgets) {
  report.set(gpu + "busy_ns", budgets.gpu_busy);
  report.set(gpu + "idle_ns", budgets.gpu_idle);
  report.set(gpu + "unrecorded_ns", budgets.gpu_unrecorded);
  report.set(host + "launching_ns", budgets.launching);
  report.set(host + "waiting_ns", budgets.waiting);
  report.set(host + "other_calls_ns", budgets.other_calls);
  report.set(host + "outside_cuda_ns", budgets.outside_cuda);
  report.set(host + "unrecorded_ns", budgets.host_unrecorded);
}

void add_budgets(Report& report, const Diagnosis& diagnosis) {
  const Budgets& all = diagnosis.main_part.empty() ? diagnosis.budgets : diagnosis.steady;
  set_budget_fields(report, "gpu_", "host_", diagnosis.budgets);
  report.set("steady.wall_ns", diagnosis.steady.wall);
  set_budget_fields(report, "steady.gpu_", "steady.host_", diagnosis.steady);
  Parts host = {{"waiting", all.waiting},
                {"outside CUDA", all.outside_cuda},
                {"launching", all.launching},
                {"other", all.other_calls},
                {"not recorded", all.host_unrecorded}};
  std::stable_sort(host.begin(), host.end(),
                   [](const auto& left, const auto& right) { return left.second > right.second; });
  report.add(
      {describe_budget({{"busy", all.gpu_busy}, {"idle", all.gpu_idle}, {"not recorded", all.gpu_unrecorded}},
                       all.wall),
       {},
       "GPU    "});
  report.add({describe_budget(host, all.wall), {}, "Host   "});
}

void add_host_split(Report& report, const Run& run) {
  constexpr size_t kMostParts = 3;
  const Diagnosis& diagnosis = run.diagnosis();
  const std::vector<HostPart> parts = split_host_time(run, diagnosis.main_part);
  if (!is_telling(parts, diagnosis.steady.wall)) return;
  Parts shown;
  for (const HostPart& part : parts) {
    if (shown.size() < kMostParts && share_of(part.time, diagnosis.steady.wall) >= kSmallestShare)
      shown.emplace_back(part.name.title, part.time);
  }
  report.add({describe_budget(shown, diagnosis.steady.wall), {}, "Why    "});
}

void add_phases(Report& report, const Diagnosis& diagnosis, const Steps& steps) {
  const size_t count = steps.steady().size();
  report.set("start_up_ns", diagnosis.start_up);
  report.set("shut_down_ns", diagnosis.shut_down);
  report.set("steps", count);
  report.set("step_ns", count > 0 ? Value(steps.median) : Value());
  report.set("tracer_cost_ns", diagnosis.tracer_cost + steps.profiler_pauses);
  const Time wall = diagnosis.budgets.wall;
  const Time main_part = diagnosis.steady.wall;
  Time in_steps = steps.is_main_loop ? diagnosis.main_part.overlap(steps.extent()) : 0;
  // The edges of a chosen range, or of other ranks' steps, are not worth a part of their own.
  if (share_of(main_part - in_steps, main_part) < kSmallestShare) in_steps = main_part;
  const bool names_steps = steps.is_main_loop && share_of(in_steps, main_part) >= kMainLoopShare;
  if (main_part == 0 || (!names_steps && main_part == wall)) return;
  const std::string loop = steps.are_requests() ? "with requests"
                           : names_steps        ? fmt::format("{} of {}:", counted(count, "step"),
                                                              format_duration(in_steps / std::ssize(steps.steady())))
                                                : "main part";
  const Time rest = wall - main_part - diagnosis.start_up - diagnosis.shut_down - steps.profiler_pauses -
                    diagnosis.unrecorded;
  report.add({describe_budget({{"start-up", diagnosis.start_up},
                               {loop, names_steps ? in_steps : main_part},
                               {"other work", names_steps ? main_part - in_steps : 0},
                               {"paused by the profiler", steps.profiler_pauses},
                               {steps.are_requests() ? "no request" : "not judged", rest},
                               {"not recorded", diagnosis.unrecorded},
                               {"shut-down", diagnosis.shut_down}},
                              wall),
              {},
              "Time   "});
}

void add_tracer_cost(Report& report, const Diagnosis& diagnosis) {
  const double share = share_of(diagnosis.tracer_cost, diagnosis.steady.wall);
  if (share < kSmallestShare) return;
  const bool advises = share >= kDistortingTracerShare && !diagnosis.cheaper_setting.empty();
  report.add(
      {fmt::format("adds about {} ({}), which these times include{}", format_duration(diagnosis.tracer_cost),
                   format_share(share),
                   advises ? fmt::format("; tracing with {} costs less", diagnosis.cheaper_setting) : ""),
       Style::kFaint, "Tracer "});
}

Table totals_table(std::string key, std::string title, size_t text_rows) {
  return {.key = std::move(key),
          .columns = {{"name", ""},
                      {"short_name", std::move(title)},
                      {"calls", "calls", Unit::kCount},
                      {"calls_per_step", "a step", Unit::kCount, true},
                      {"total_ns", "total", Unit::kNanoseconds},
                      {"share", "share", Unit::kShare},
                      {"mean_ns", "mean", Unit::kNanoseconds},
                      {"min_ns", "min", Unit::kNanoseconds, true},
                      {"max_ns", "max", Unit::kNanoseconds, true}},
          .text_rows = text_rows};
}

// `names` gives the full and the short name.
template <class Names>
void add_totals(Table& table, const std::vector<Totals>& rows, const std::vector<double>& per_step,
                Names names) {
  Time all = 0;
  for (const Totals& row : rows) all += row.total;
  for (const Totals& row : rows) {
    const auto timed = [&](Time time) { return row.timed() ? Value(time) : Value(); };
    const auto [name, short_name] = names(row.name);
    table.rows.push_back({name, short_name, row.count, per_step.empty() ? Value() : Value(per_step[row.name]),
                          row.total, share_of(row.total, all), timed(row.mean()), timed(row.min),
                          timed(row.max)});
  }
}

// How often each operation occurs in a steady step, summed over the processes that have steps.
std::vector<double> operations_per_step(const Run& run) {
  const Trace& trace = run.trace;
  std::vector<double> counts;
  for (size_t index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    const std::span<const Step> steps = run.steps()[index].steady();
    if (!run.steps()[index].is_main_loop) continue;
    counts.resize(trace.operation_names.size());
    const Index last = process.first_operation_issued_from(steps.back().host.end);
    for (Index operation = process.first_operation_issued_from(steps.front().host.start); operation < last;
         ++operation) {
      if (process.operations[operation].selected &&
          ((process.captures.size() < 2 && !run.steps()[index].are_requests()) ||
           run.steps()[index].main_part.contains(process.operations[operation].issued)))
        counts[process.operations[operation].name] += 1.0 / static_cast<double>(steps.size());
    }
  }
  for (double& count : counts) count = std::round(count * 100) / 100;
  return counts;
}

struct AllTotals {
  std::vector<Totals> operations;
  std::vector<Totals> calls;
};

AllTotals totals_of(const Trace& trace, const IntervalSet* within) {
  AllTotals totals;
  in_parallel({[&] { totals.operations = operation_totals(trace, within); },
               [&] { totals.calls = call_totals(trace, within); }});
  return totals;
}

// As wrapped in a terminal of the usual width.
int64_t lines_so_far(const Report& report) {
  constexpr int64_t kWidth = 96;
  int64_t count = std::ssize(report.warnings) * 2;
  for (const auto& block : report.blocks) {
    if (const Line* line = std::get_if<Line>(&block))
      count += 1 + (std::ssize(line->text) + std::ssize(line->right)) / (kWidth - std::ssize(line->lead));
  }
  return count;
}

bool judges_a_part(const Diagnosis& diagnosis) {
  return diagnosis.verdict < Verdict::kNoGpuWork && diagnosis.steady.wall < diagnosis.budgets.wall;
}

// Text shows the main part, as the rest of the screen does. The tables with keys hold the whole selection.
void add_tables(Report& report, const Run& run, const AllTotals& whole, const AllTotals& judged) {
  const Trace& trace = run.trace;
  const Diagnosis& diagnosis = run.diagnosis();
  int64_t kernels = 0;
  int64_t graphs = 0;
  int64_t launches = 0;
  for (const Totals& row : whole.operations) {
    kernels += trace.operation_names[row.name].kind == OperationKind::kKernel ? row.count : 0;
    graphs += trace.operation_names[row.name].kind == OperationKind::kGraph ? row.count : 0;
  }
  for (const Totals& row : whole.calls) launches += trace.call_names[row.name].launches() ? row.count : 0;
  report.set("kernels_run", kernels);
  report.set("launch_calls", launches);

  const bool is_part = judges_a_part(diagnosis);
  const std::vector<double> per_step = operations_per_step(run);
  const std::vector<OperatorRow> origins = main_origins(run.places());
  const auto add = [&](const AllTotals& totals, Table work, Table calls) {
    add_totals(work, totals.operations, per_step, [&](Index name) {
      return std::pair(trace.operation_names[name].name, trace.operation_names[name].short_name);
    });
    std::vector<Index> names(totals.operations.size());
    std::ranges::transform(totals.operations, names.begin(), &Totals::name);
    add_origin_columns(work, "min_ns", origins, names);
    add_totals(calls, totals.calls, {}, [&](Index name) {
      return std::pair(trace.call_names[name].name, trace.call_names[name].name);
    });
    work.sentence = fmt::format("{}{} ran, from {}.{}", counted(kernels, "kernel"),
                                graphs > 0 ? " and " + counted(graphs, "whole graph") : "",
                                counted(launches, "launch call"), is_part ? " In the main part:" : "");
    report.add(std::move(work));
    report.add(std::move(calls));
  };
  add(whole, totals_table("gpu_work", "GPU work", 0), totals_table("calls", "CUDA call", 0));
  // The screen has about 40 lines, and findings come first. Each table has a blank line, a head and a last
  // line.
  constexpr int64_t kScreenLines = 40, kAroundTables = 8, kMostWorkRows = 10, kMostCallRows = 5,
                    kFewestRows = 2;
  const int64_t room = kScreenLines - kAroundTables - lines_so_far(report);
  const int64_t call_rows = room < 2 * kFewestRows ? 0 : std::clamp(room / 3, kFewestRows, kMostCallRows);
  add(judged, totals_table("", "GPU work", std::clamp(room - call_rows, kFewestRows, kMostWorkRows)),
      totals_table("", "CUDA call", call_rows));
}

}  // namespace

Report summary_report(const Run& run, bool whole_stacks) {
  const Trace& trace = run.trace;
  const Diagnosis& diagnosis = run.diagnosis();
  Report report = start_report(trace);
  report.set("verdict.kind", verdict_name(diagnosis.verdict));
  report.set("verdict.sentence", diagnosis.sentence);
  report.set("processes", trace.processes.size());
  add_heading(report, run);
  const bool has_windows =
      !trace.processes.empty() && trace.processes[run.main_process()].captures.size() > 1;
  const Tail tail = diagnosis.is_server || has_windows ? find_tail(run) : Tail();
  if (diagnosis.is_server && add_latencies(report, tail, "latency.")) {
    add_tail_roots(report, tail);
    report.say("");
  }
  report.say(diagnosis.sentence, Style::kStrong);
  report.say("");
  add_window_line(report, tail);
  add_phases(report, diagnosis, run.main_steps());
  add_budgets(report, diagnosis);
  add_host_split(report, run);
  const AllTotals whole = totals_of(trace, nullptr);
  const AllTotals judged = judges_a_part(diagnosis) ? totals_of(trace, &diagnosis.main_part) : whole;
  add_roles_line(report, trace, judged.operations);
  add_tracer_cost(report, diagnosis);
  add_findings(report, trace, diagnosis, whole_stacks);
  add_tables(report, run, whole, judged);
  report.add(roles_table(trace, whole.operations)).text_rows = 0;
  report.add(host_split_table(split_host_time(run, diagnosis.main_part), diagnosis.steady.wall)).text_rows =
      0;
  if (has_windows) report.add(windows_table(run, tail)).text_rows = 0;
  return report;
}

}  // namespace gpuinject::analyze
