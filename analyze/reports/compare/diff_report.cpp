#include "analyze/reports/compare/diff_report.h"

#include <fmt/core.h>

#include "analyze/base/units.h"
#include "analyze/reports/compare/account.h"

namespace gpuinject::analyze {
namespace {

int64_t nanoseconds(double time) { return std::llround(time); }

Value share_of_change(const Comparison& comparison, const ItemChange& item) {
  return comparison.time.within_noise() ? Value() : Value(item.effect / comparison.time.difference());
}

Value noise_mark(const Delta& change) { return change.within_noise() ? Value("≈ noise") : Value(""); }

void add_run(Report& report, const std::string& side, const RunProfile& run) {
  for (const std::string& warning : run.completeness.warnings)
    report.warnings.push_back(fmt::format("{}: {}", side, warning));
  if (!run.why_empty.empty()) report.warnings.push_back(side + ": " + run.why_empty);
  report.set(side + ".path", run.path);
  report.set(side + ".complete", run.completeness.complete);
  report.set(side + ".wall_ns", run.wall);
  report.set(side + ".steps", run.steps);
  report.set(side + ".verdict", verdict_name(run.verdict));
  report.add(
      Line{.text = fmt::format("{} · {}{} · {}", run.path, format_duration(run.wall),
                               run.steps == 0 ? "" : " · " + counted(static_cast<int64_t>(run.steps), "step"),
                               verdict_name(run.verdict)),
           .style = Style::kFaint,
           .lead = fmt::format("{:8}", side)});
}

void add_answer(Report& report, const Comparison& comparison) {
  const Delta& time = comparison.time;
  report.set("per", comparison.per_step ? "step" : "run");
  report.set("result", time.within_noise() ? "same" : time.difference() < 0 ? "faster" : "slower");
  report.set("differs", differs(comparison));
  report.set("before_ns", nanoseconds(time.before));
  report.set("after_ns", nanoseconds(time.after));
  report.set("change_ns", nanoseconds(time.difference()));
  report.set("noise_ns", nanoseconds(time.noise));
  report.set("total_before_ns", nanoseconds(comparison.total.before));
  report.set("total_after_ns", nanoseconds(comparison.total.after));
  report.set("sentence", headline(comparison));
  report.say("");
  report.say(headline(comparison), Style::kStrong);
  for (const std::string& reason : reasons(comparison)) report.add(Line{.text = reason, .lead = "  - "});
  report.say(describe_basis(comparison), Style::kFaint);
  if (comparison.after->gpus > 1 || comparison.after->processes > 1) {
    report.say("Kernels, calls and ranges are summed over all GPUs and processes.", Style::kFaint);
  }
}

// Every item in one table, for CSV and JSON.
Table all_items(const Comparison& comparison) {
  constexpr const char* kKinds[] = {"gpu_work", "call", "range", "range_gpu_work", "operator"};
  Table table{.columns = {{"kind", "kind", Unit::kPlain},
                          {"name", ""},
                          {"short_name", "name"},
                          {"before_calls", "", Unit::kCount},
                          {"after_calls", "", Unit::kCount},
                          {"before_ns", "before", Unit::kNanoseconds},
                          {"after_ns", "after", Unit::kNanoseconds},
                          {"change_ns", "change", Unit::kNanoseconds},
                          {"share", "share", Unit::kShare},
                          {"within_noise", "noise", Unit::kPlain}},
              .text_rows = 0};
  for (const ItemChange& item : comparison.items) {
    table.rows.push_back({kKinds[static_cast<size_t>(item.kind)], item.name, item.short_name(),
                          item.before.calls, item.after.calls, nanoseconds(item.time.before),
                          nanoseconds(item.time.after), nanoseconds(item.time.difference()),
                          share_of_change(comparison, item), item.time.within_noise()});
  }
  return table;
}

Table budgets(const Comparison& comparison) {
  Table table{.key = "budgets",
              .columns = {{"part", ""},
                          {"", comparison.per_step ? "a step" : "the run"},
                          {"before_ns", "before", Unit::kNanoseconds},
                          {"after_ns", "after", Unit::kNanoseconds},
                          {"change_ns", ""},
                          {"", "change", Unit::kPlain},
                          {"within_noise", ""},
                          {"", " ", Unit::kPlain, true}},
              .cut_by_top = false};
  const auto add = [&](const char* part, const char* title, const Delta& change) {
    table.rows.push_back({part, title, nanoseconds(change.before), nanoseconds(change.after),
                          nanoseconds(change.difference()), format_difference(change.difference()),
                          change.within_noise(), noise_mark(change)});
  };
  add("time", "time", comparison.time);
  add("gpu_busy", "GPU busy", comparison.gpu_busy);
  add("gpu_idle", "GPU idle", comparison.gpu_idle);
  add("launching", "host launching", comparison.launching);
  add("waiting", "host waiting", comparison.waiting);
  add("other_calls", "host in other calls", comparison.other_calls);
  add("outside_cuda", "host outside CUDA", comparison.outside_cuda);
  return table;
}

Table findings(const Comparison& comparison) {
  Table table{.key = "findings",
              .columns = {{"cause", "finding"},
                          {"status", "status", Unit::kPlain},
                          {"before_count", "count before", Unit::kCount, true},
                          {"after_count", "after", Unit::kCount, true},
                          {"before_saving_ns", "saves before", Unit::kNanoseconds},
                          {"after_saving_ns", "after", Unit::kNanoseconds},
                          {"root", ""}},
              .cut_by_top = false};
  const auto count = [](const Finding* finding) {
    return finding != nullptr ? Value(finding->count) : Value();
  };
  const auto saving = [](const Finding* finding) {
    return finding != nullptr ? Value(finding->saving) : Value();
  };
  for (const auto& [before, after] : comparison.findings) {
    table.rows.push_back({(before != nullptr ? before : after)->cause->general_name(),
                          before == nullptr  ? "came"
                          : after == nullptr ? "went"
                                             : "stayed",
                          count(before), count(after), saving(before), saving(after),
                          (before != nullptr ? before : after)->cause->name});
  }
  return table;
}

Table items_of_kind(const Comparison& comparison, ItemKind kind, const std::string& title) {
  constexpr size_t kRowsShown = 5;
  Table table{.key = "",
              .columns = {{"", title},
                          {"", "before", Unit::kNanoseconds},
                          {"", "after", Unit::kNanoseconds},
                          {"", "change", Unit::kPlain},
                          {"", "share", Unit::kShare, true},
                          {"", " ", Unit::kPlain, true},
                          {"", "calls", Unit::kPlain, true}},
              .text_rows = kRowsShown};
  for (const ItemChange& item : comparison.items) {
    if (item.kind != kind || (nanoseconds(item.time.difference()) == 0 && !item.calls_differ())) continue;
    const std::string calls = (item.calls_differ() ? format_number(item.before.calls) + " → " : "") +
                              format_number(item.after.calls);
    table.rows.push_back({item.short_name(), nanoseconds(item.time.before), nanoseconds(item.time.after),
                          format_difference(item.time.difference()), share_of_change(comparison, item),
                          noise_mark(item.time), calls});
  }
  return table;
}

Table launches(const Comparison& comparison) {
  constexpr size_t kRowsShown = 8;
  Table table{.key = "launches",
              .columns = {{"name", ""},
                          {"short_name", "launched differently"},
                          {"property", "property"},
                          {"before", "before", Unit::kPlain},
                          {"after", "after", Unit::kPlain}},
              .text_rows = kRowsShown};
  for (const LaunchChange& change : comparison.launch_changes()) {
    table.rows.push_back(
        {change.kernel->name, change.kernel->short_name(), change.property, change.before, change.after});
  }
  return table;
}

}  // namespace

Report diff_report(const Comparison& comparison) {
  Report report;
  add_run(report, "before", *comparison.before);
  add_run(report, "after", *comparison.after);
  if (comparison.before->gpus != comparison.after->gpus) {
    report.warnings.push_back(
        fmt::format("The runs use {} and {} GPUs, so their steps may not do the same work.",
                    comparison.before->gpus, comparison.after->gpus));
  }
  if (comparison.before->has_whole_graphs != comparison.after->has_whole_graphs) {
    report.warnings.push_back(
        fmt::format("Only the run {} has whole graphs, whose kernels were not recorded, so kernels, "
                    "operators and findings "
                    "may only seem to come or go. To compare those, {}.",
                    comparison.before->has_whole_graphs ? "before" : "after", kHowToSeeInGraphs));
  }
  add_answer(report, comparison);
  report.add(all_items(comparison));
  Table& said = report.add(
      Table{.key = "reasons", .columns = {{"reason", "reason"}}, .text_rows = 0, .cut_by_top = false});
  for (const std::string& reason : reasons(comparison)) said.rows.push_back({reason});
  report.add(budgets(comparison));
  report.add(findings(comparison));
  report.add(items_of_kind(comparison, ItemKind::kOperator, "operators"));
  report.add(items_of_kind(comparison, ItemKind::kGpuWork, "GPU work"));
  report.add(launches(comparison));
  report.add(items_of_kind(comparison, ItemKind::kCall, "calls"));
  report.add(items_of_kind(comparison, ItemKind::kRange, "ranges, on the host"));
  report.add(items_of_kind(comparison, ItemKind::kRangeWork, "ranges, their GPU work"));
  return report;
}

}  // namespace gpuinject::analyze
