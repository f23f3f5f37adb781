#include "analyze/reports/finding_lines.h"

#include <fmt/core.h>

#include "analyze/base/units.h"
#include "analyze/reports/place_rows.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

// Later findings are only named, so that the summary fits one screen.
constexpr size_t kFindingsInFull = 2;
constexpr size_t kPlacesNamed = 2;

std::string worth_of(const Diagnosis& diagnosis, const Finding& finding) {
  if (finding.saving) return diagnosis.gain_of(finding);
  return finding.cause->is_error ? "" : "concerns " + format_duration(finding.concerned);
}

void add_paragraph(Report& report, const Trace& trace, const Diagnosis& diagnosis, size_t number,
                   bool whole_stacks) {
  const Finding& finding = diagnosis.findings[number - 1];
  const auto detail = [&](std::string_view label, const std::string& text, Style style = Style::kPlain) {
    if (!text.empty()) report.add({text, style, fmt::format("   {:7}", label)});
  };
  const bool in_full = number <= kFindingsInFull || whole_stacks;
  if (in_full || number == kFindingsInFull + 1) report.say("");
  // With nothing to gain, a remark is no finding to number, and needs no room beside real ones.
  if (finding.standing == Standing::kRemark && !finding.saving && !finding.cause->is_error) {
    const bool is_alone = diagnosis.findings[0].standing == Standing::kRemark;
    report.add({is_alone || whole_stacks
                    ? fmt::format("{}: {}. To do: {}.", finding.title, finding.evidence, finding.advice)
                    : finding.title + ".",
                Style::kPlain, "Note   "});
    return;
  }
  report.add({finding.title, Style::kStrong, fmt::format("{:<3}", number), worth_of(diagnosis, finding)});
  if (!in_full) return;
  detail("where", describe_places(finding.places, kPlacesNamed));
  if (!finding.places.empty()) {
    detail("", finding.places[0].source_line, Style::kFaint);
    if (!finding.places[0].label.starts_with(finding.places[0].inside))
      detail("inside", finding.places[0].inside);
    if (whole_stacks) add_stack_lines(report, trace, finding.places[0].stack, "            ");
  }
  detail("each", finding.evidence);
  detail("try", finding.advice);
  detail("gain", describe_saving(finding));
  if (number == 1 || whole_stacks) detail("if", finding.assumption, Style::kFaint);
}

}  // namespace

std::string describe_saving(const Finding& finding) {
  if (!finding.saving) return "";
  const Time untraced = finding.untraced_saving.value_or(0);
  return fmt::format("saves {} {}{}{}", finding.how_sure(), format_duration(*finding.saving),
                     untraced < *finding.saving * 19 / 20
                         ? fmt::format(" here and {} untraced", format_duration(untraced))
                         : "",
                     finding.note.empty() ? "" : ": " + finding.note);
}

Table findings_table(const Trace& trace, const std::vector<Finding>& findings) {
  Table table{.key = "findings",
              .columns = {{"cause", "cause"},
                          {"count", "count", Unit::kCount},
                          {"saving_ns", "saves", Unit::kNanoseconds},
                          {"concerned_ns", "concerns", Unit::kNanoseconds},
                          {"where", "where"},
                          {"source_line", ""},
                          {"title", ""},
                          {"evidence", ""},
                          {"advice", "try"},
                          {"assumes", ""},
                          {"pid", ""},
                          {"instance_start_ns", ""},
                          {"instance_end_ns", ""},
                          {"root", ""},
                          {"untraced_saving_ns", ""},
                          {"note", ""},
                          {"saving_kind", ""},
                          {"inside", ""},
                          {"remark", ""},
                          {"rank_root", ""}},
              .text_rows = 0};
  for (const Finding& finding : findings) {
    table.rows.push_back({finding.cause->general_name(),
                          finding.count,
                          finding.saving,
                          finding.concerned,
                          first_place(finding.places),
                          finding.places.empty() ? Value() : known(finding.places[0].source_line),
                          finding.title,
                          finding.evidence,
                          finding.advice,
                          known(finding.assumption),
                          trace.processes[finding.process].info.pid,
                          finding.instance.start,
                          finding.instance.end,
                          finding.cause->name,
                          finding.untraced_saving,
                          known(finding.note),
                          finding.saving ? Value(finding.is_floor ? "at_least" : "estimate") : Value(),
                          finding.places.empty() ? Value() : known(finding.places[0].inside),
                          finding.standing == Standing::kRemark,
                          finding.cause_on_rank != nullptr ? Value(finding.cause_on_rank->name) : Value()});
  }
  return table;
}

void add_findings(Report& report, const Trace& trace, const Diagnosis& diagnosis, bool whole_stacks) {
  const std::vector<Finding>& findings = diagnosis.findings;
  report.add(findings_table(trace, findings));
  for (size_t index = 0; index < findings.size(); ++index)
    add_paragraph(report, trace, diagnosis, index + 1, whole_stacks);
  if (findings.size() > kFindingsInFull && !whole_stacks)
    report.add({"summary --stacks gives all findings in full", Style::kFaint, "   "});
  report.set("longest_kernel", known(diagnosis.longest_kernel));
  report.set("checked", known(diagnosis.checked));
  if (!diagnosis.longest_kernel.empty() || !diagnosis.checked.empty()) report.say("");
  for (const std::string& sentence : {diagnosis.longest_kernel, diagnosis.checked}) {
    if (!sentence.empty()) report.say(sentence);
  }
}

}  // namespace gpuinject::analyze
