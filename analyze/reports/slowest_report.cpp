#include <fmt/core.h>

#include "analyze/base/units.h"
#include "analyze/reports/reports.h"
#include "analyze/reports/tail_lines.h"

namespace gpuinject::analyze {
namespace {

Table slow_table(const Run& run, const Tail& tail) {
  Table table{.columns = {{"name", "name"},
                          {"start_ns", "at", Unit::kInstant},
                          {"duration_ns", "time", Unit::kNanoseconds},
                          {"root", "root"},
                          {"where", "where"},
                          {"evidence", "evidence", Unit::kText, true},
                          {"difference", ""},
                          {"holder", ""},
                          {"source_line", ""},
                          {"inside", ""},
                          {"typical_ns", ""},
                          {"pid", ""},
                          {"tid", ""}}};
  for (const SlowInstance& slow : tail.slow) {
    const Process& process = run.trace.processes[slow.process];
    const Step& instance = slow.instance;
    table.rows.push_back({slow.name, instance.time.start, instance.time.length(), slow.why.root,
                          known(slow.why.place.label), describe_evidence(slow.why), known(slow.difference),
                          known(slow.why.holder), known(slow.why.place.source_line),
                          known(slow.why.place.inside), slow.typical, process.info.pid,
                          instance.thread == kNone ? Value() : Value(process.threads[instance.thread].tid)});
  }
  return table;
}

void add_slow_instance(Report& report, const Trace& trace, const SlowInstance& slow) {
  const Explanation& why = slow.why;
  report.say("");
  report.add(
      {fmt::format("{}: {}", slow.name, why.title), Style::kStrong,
       fmt::format("{:<10}", format_duration(slow.instance.time.length())),
       fmt::format("{}at {}", trace.processes.size() > 1 ? trace.processes[slow.process].label() + " " : "",
                   format_instant(slow.instance.time.start))});
  report.add({describe_evidence(why), {}, "   why    "});
  if (!why.place.label.empty())
    report.add({why.place.label + (why.place.source_line.empty() ? "" : ": " + why.place.source_line),
                {},
                "   where  "});
  // Elsewhere the evidence says the same.
  if (!slow.difference.empty() &&
      !(slow.difference.starts_with("outside CUDA") && slow.difference.find(',') == std::string::npos))
    report.add({slow.difference, Style::kFaint, "   more   "});
}

}  // namespace

Report slowest_report(const Run& run, const Tail& tail, size_t most_in_full) {
  Report report = start_report(run.trace);
  const std::string_view noun = tail.instances.noun();
  report.set("kind", tail.instances.kind == InstanceKind::kRange ? "range" : noun);
  report.set("partly_recorded", tail.instances.cut);
  if (!add_latencies(report, tail, "")) {
    report.say(
        "There is nothing to compare: the trace has no whole requests or steps. Put an NVTX range around "
        "each, and choose them with --range 'NAME*'.");
  } else {
    report.say(fmt::format("{} over {} times the median.",
                           tail.slow_count == 0 ? "None took" : format_count(tail.slow_count) + " took",
                           kSlowStep));
  }
  if (tail.instances.cut > 0)
    report.say(fmt::format("Left out as only partly recorded: {}.", counted(tail.instances.cut, noun)),
               Style::kFaint);
  if (tail.slow_count > std::ssize(tail.slow))
    report.say(
        fmt::format("The slowest {} are explained; --start and --end choose others.", tail.slow.size()),
        Style::kFaint);
  add_window_line(report, tail);
  const size_t shown = std::min(most_in_full, tail.slow.size());
  for (const SlowInstance& slow : std::span(tail.slow).first(shown))
    add_slow_instance(report, run.trace, slow);
  if (shown > 0 && shown < tail.slow.size())
    report.say(fmt::format("… {} more; --top 0 shows all", tail.slow.size() - shown), Style::kFaint);
  Table& table = report.add(slow_table(run, tail));
  if (most_in_full > 0) table.text_rows = 0;
  report.add(windows_table(run, tail));
  return report;
}

}  // namespace gpuinject::analyze
