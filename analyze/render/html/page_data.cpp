#include "analyze/render/html/page_data.h"

#include <fmt/core.h>

#include <filesystem>

#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"
#include "analyze/model/completeness.h"
#include "analyze/render/html/chart_data.h"
#include "analyze/render/html/report_data.h"
#include "analyze/render/html/timeline_data.h"
#include "analyze/reports/finding_lines.h"
#include "analyze/reports/host_split.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze::html {
namespace {

constexpr size_t kBytesOfPage = 9'500'000;
constexpr size_t kBytesOfTimeline = 6'000'000;
constexpr size_t kBytesOfReport = 180'000;

Json texts(std::vector<std::string> lines, size_t most) {
  if (lines.size() > most) {
    const size_t more = lines.size() - most;
    lines.resize(most);
    lines.push_back(fmt::format("… and {} more", more));
  }
  return json_array(lines, [](const std::string& line) { return to_json(line); });
}

std::string title_of(const Trace& trace) {
  if (!trace.processes.empty() && !trace.processes[0].info.command.empty())
    return trace.processes[0].info.command;
  const std::string name = std::filesystem::path(trace.path).filename();
  return name.empty() ? trace.path : name;
}

std::string describe_filter(const Filter& filter) {
  std::vector<std::string> parts;
  if (!filter.range.empty()) parts.push_back("range " + filter.range);
  if (filter.start_ns) parts.push_back("from " + format_instant(*filter.start_ns));
  if (filter.end_ns) parts.push_back("until " + format_instant(*filter.end_ns));
  if (filter.pid) parts.push_back(fmt::format("pid {}", *filter.pid));
  if (filter.rank) parts.push_back(fmt::format("rank {}", *filter.rank));
  if (filter.device) parts.push_back(fmt::format("GPU {}", *filter.device));
  if (!filter.kernel.empty()) parts.push_back("kernels that match " + filter.kernel);
  return "only " + joined(parts, ", ");
}

std::vector<std::string> facts_of(const Trace& trace, const Timeline& timeline,
                                  const Completeness& completeness) {
  std::vector<std::string> facts = {counted(std::ssize(trace.processes), "process", "processes")};
  std::map<std::string, int> models;
  for (const Index gpu : timeline.used_gpus) ++models[trace.gpus[gpu].properties.name];
  for (const auto& [model, count] : models) {
    facts.push_back((count > 1 ? fmt::format("{} × ", count) : "") + (model.empty() ? "GPU" : model));
  }
  facts.push_back(format_duration(trace.wall()));
  if (!trace.filter.empty()) facts.push_back(describe_filter(trace.filter));
  facts.emplace_back(!completeness.complete  ? "incomplete"
                     : completeness.lossless ? "complete, nothing lost"
                                             : "some records lost");
  return facts;
}

Json finding_data(const Diagnosis& diagnosis, const Finding& finding) {
  constexpr size_t kMostPlaces = 3;
  const Interval instance = finding.instance;
  return json_object({{"cause", to_json(finding.cause->name)},
                      {"title", to_json(finding.title)},
                      {"gain", to_json(finding.saving ? diagnosis.gain_of(finding) : "")},
                      {"saving", to_json(describe_saving(finding))},
                      {"where", to_json(describe_places(finding.places, kMostPlaces))},
                      {"source", to_json(finding.places.empty() ? "" : finding.places[0].source_line)},
                      {"inside", to_json(finding.places.empty() ? "" : finding.places[0].inside)},
                      {"evidence", to_json(finding.evidence)},
                      {"advice", to_json(finding.advice)},
                      {"assumption", to_json(finding.assumption)},
                      {"process", to_json(finding.process)},
                      {"instance", instance.length() > 0 ? tuple(instance.start, instance.end) : Json()}});
}

Json budget_data(const Run& run, const Budgets& budgets, const IntervalSet& time) {
  std::vector<HostPart> why = split_host_time(run, time);
  if (!is_telling(why, budgets.wall)) why.clear();
  return json_object(
      {{"wall", to_json(budgets.wall)},
       {"gpu", json_array({tuple("busy", "kernel", budgets.gpu_busy), tuple("idle", "gap", budgets.gpu_idle),
                           tuple("not recorded", "hole", budgets.gpu_unrecorded)})},
       {"why", json_array(why, [](const HostPart& part) { return tuple(part.name.title, part.time); })},
       {"host", json_array({tuple("launching", "launch", budgets.launching),
                            tuple("waiting", "wait", budgets.waiting),
                            tuple("other calls", "call", budgets.other_calls),
                            tuple("outside CUDA", "range", budgets.outside_cuda),
                            tuple("not recorded", "hole", budgets.host_unrecorded)})}});
}

Json tab(const char* title, const Report& report) {
  return json_object({{"title", to_json(title)}, {"blocks", report_data(report, kBytesOfReport)}});
}

Json histograms(const Run& run) {
  const auto by = [&](const char* title, HistogramBy what) {
    return tab(title, histogram_report(run, what));
  };
  return json_array({by("By kernel", HistogramBy::kName), by("By duration", HistogramBy::kDuration),
                     by("Over time", HistogramBy::kTime), by("By step", HistogramBy::kStep)});
}

Json tables(const Run& run, const Tail& tail) {
  const Trace& trace = run.trace;
  std::vector<Json> tabs = {tab("Kernels", kernels_report(run)),
                            tab("Calls", api_report(trace)),
                            tab("Stalls", stalls_report(run, false)),
                            tab("Gaps", gaps_report(run, false)),
                            tab("Ranges", ranges_report(trace, RangesBy::kName)),
                            tab("Memory", memory_report(run))};
  if (!trace.origins.empty()) {
    tabs.insert(tabs.begin() + 1, {tab("Operators", operators_report(run, OperatorsBy::kOperator)),
                                   tab("Modules", operators_report(run, OperatorsBy::kModule))});
  }
  if (!tail.slow.empty() || !tail.windows.empty())
    tabs.push_back(tab("Slowest", slowest_report(run, tail, 0)));
  if (trace.processes.size() > 1) tabs.push_back(tab("Ranks", ranks_report(run)));
  return json_array(tabs);
}

}  // namespace

Json page_data(const Trace& trace) {
  constexpr size_t kMostLines = 12;
  const Run run(trace);
  const Timeline& timeline = run.timeline();
  const Diagnosis& diagnosis = run.diagnosis();
  const Tail tail = find_tail(run);
  const Completeness completeness = check_completeness(trace);
  std::vector<std::pair<std::string_view, Json>> parts = {
      {"title", to_json(title_of(trace))},
      {"version", to_json(GPUINJECT_VERSION)},
      {"facts", texts(facts_of(trace, timeline, completeness), kMostLines)},
      {"warnings", texts(completeness.warnings, kMostLines)},
      {"verdict", to_json(verdict_name(diagnosis.verdict))},
      {"sentence", to_json(diagnosis.sentence)},
      {"findings", json_array(diagnosis.findings,
                              [&](const Finding& finding) { return finding_data(diagnosis, finding); })},
      {"outlook", tuple(diagnosis.longest_kernel, diagnosis.checked)},
      {"tracks", hardware_charts(trace)},
      {"budgets", budget_data(run, diagnosis.budgets, trace.window)},
      {"steady", budget_data(run, diagnosis.steady, diagnosis.main_part)},
      {"tracerCost", to_json(diagnosis.tracer_cost)},
      {"steps", step_chart(run)},
      {"latencies", latency_chart(run, tail)},
      {"memory", memory_chart(trace)},
      {"histograms", histograms(run)},
      {"tables", tables(run, tail)}};
  // The timeline takes the room that the rest leaves.
  size_t room = kBytesOfPage;
  for (const auto& [key, part] : parts) room -= std::min(room, part.text.size());
  parts.emplace_back("timeline", timeline_data(run, std::min(room, kBytesOfTimeline)));
  return json_object(parts);
}

}  // namespace gpuinject::analyze::html
