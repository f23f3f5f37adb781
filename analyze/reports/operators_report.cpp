#include <fmt/core.h>

#include <map>

#include "analyze/base/units.h"
#include "analyze/model/completeness.h"
#include "analyze/reports/kernel_origins.h"
#include "analyze/reports/place_rows.h"
#include "analyze/reports/reports.h"
#include "analyze/reports/table_parts.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kOperatorsShown = 12;
constexpr size_t kOriginsShown = 6;
constexpr size_t kModulesShown = 20;
constexpr double kLeastNamedShare = 0.9;
constexpr double kLargeStartUpShare = 0.2;

Value rate_text(const OperatorSums& sums) {
  const auto flops = sums.flops_per_second();
  const auto bytes = sums.bytes_per_second();
  if (flops && sums.computing >= sums.moving) return format_flops(*flops);
  return bytes && (flops || sums.with_flops == 0) ? format_bytes(*bytes) + "/s" : Value();
}

void hide_empty_columns(Table& table) {
  for (size_t column = 0; column < table.columns.size(); ++column) {
    const auto is_empty = [&](const Row& row) {
      return row[column].empty() ||
             (table.columns[column].key == "backward_ns" && std::get<int64_t>(row[column].data) == 0);
    };
    if (std::ranges::all_of(table.rows, is_empty)) table.columns[column].title.clear();
  }
}

Table operators_table(const std::vector<OperatorRow>& rows, Time whole, OperatorsBy by) {
  using enum OperatorsBy;
  const auto title = [&](std::initializer_list<OperatorsBy> where, const char* text) {
    return std::ranges::count(where, by) > 0 ? text : "";
  };
  Table table{
      .columns = {{"operator", ""},
                  {"kernel", ""},
                  {"module", ""},
                  {"shapes", ""},
                  {"", title({kOperator, kShape, kAll}, "operator")},
                  {"", title({kModule}, "module")},
                  {"", title({kAll}, "in")},
                  {"", title({kShape, kAll}, "shapes")},
                  {"where", title({kLine}, "where")},
                  {"inside", ""},
                  {"", title({kLine}, "inside")},
                  {"calls", title({kOperator, kModule, kLine, kShape}, "calls"), Unit::kCount, by == kLine},
                  {"gpu_ns", by == kAll ? "" : "GPU", Unit::kNanoseconds},
                  {"share", "share", Unit::kShare},
                  {"", "rate", Unit::kPlain},
                  {"peak_share", "of peak", Unit::kShare},
                  {"backward_ns", title({kModule}, "backward"), Unit::kNanoseconds, true},
                  {"", title({kOperator, kShape}, "mostly in"), Unit::kText, true},
                  {"", title({kModule, kLine}, "mostly"), Unit::kText, true},
                  {"graph_ns", ""},
                  {"operations", ""},
                  {"flops_per_second", ""},
                  {"bytes_per_second", ""},
                  {"source_line", ""}},
      .text_rows = by == kAll ? kOriginsShown : kOperatorsShown};
  for (const OperatorRow& row : rows) {
    const OperatorSums& sums = row.sums;
    constexpr std::string_view kAten = "aten::";
    const Value name =
        row.kernel.empty()
            ? known(row.operator_name.substr(row.operator_name.starts_with(kAten) ? kAten.size() : 0))
            : "(" + row.kernel + ")";
    table.rows.push_back(
        {known(row.operator_name),
         known(row.kernel),
         known(row.module),
         known(row.shapes),
         name,
         row.module.empty() ? "(in no module)" : row.module,
         known(place_in_short(row)),
         known(row.shapes_in_short),
         known(row.where),
         known(row.inside),
         known(row.inside.ends_with(" in forward") ? row.inside.substr(0, row.inside.rfind(" in "))
                                                   : row.inside),
         sums.calls,
         sums.gpu,
         share_of(sums.gpu, whole),
         rate_text(sums),
         sums.share_of_peak(),
         sums.backward,
         known(place_in_short(row)),
         name,
         sums.in_graphs,
         sums.operations,
         sums.flops_per_second(),
         sums.bytes_per_second(),
         known(row.source_line)});
  }
  hide_empty_columns(table);
  return table;
}

struct ModuleNode {
  OperatorSums sums;
  Time own = 0;
  std::map<std::string_view, ModuleNode> parts;  // by path
};

void add_module_rows(Table& table, const ModuleNode& node, size_t path_length, size_t depth, Time whole) {
  std::vector<const std::pair<const std::string_view, ModuleNode>*> parts;
  for (const auto& part : node.parts) parts.push_back(&part);
  std::ranges::stable_sort(parts, std::greater(), [](const auto* part) { return part->second.sums.gpu; });
  for (const auto* part : parts) {
    // A module that only holds one other shares its row.
    while (part->second.own == 0 && part->second.parts.size() == 1) part = &*part->second.parts.begin();
    const auto& [path, inner] = *part;
    table.rows.push_back({path, depth, std::string(2 * depth, ' ').append(path.substr(path_length)),
                          inner.sums.gpu, share_of(inner.sums.gpu, whole), inner.own, inner.sums.backward,
                          inner.sums.share_of_peak()});
    add_module_rows(table, inner, path.size() + 1, depth + 1, whole);
  }
}

Table module_tree(const std::vector<OperatorRow>& modules, Time whole) {
  constexpr size_t kDeepestModule = 32;
  ModuleNode root;
  for (const OperatorRow& row : modules) {
    const std::string_view path = row.module;
    ModuleNode* node = &root;
    for (size_t end = 0, depth = 1; end < path.size(); ++depth) {
      end = depth == kDeepestModule ? path.size() : std::min(path.find_first_of("./", end + 1), path.size());
      node = &node->parts[path.substr(0, end)];
      node->sums += row.sums;
    }
    node->own += row.sums.gpu;
  }
  Table table{.key = "tree",
              .sentence = "Each module with those inside it:",
              .columns = {{"module", ""},
                          {"depth", ""},
                          {"", "module"},
                          {"gpu_ns", "GPU", Unit::kNanoseconds},
                          {"share", "share", Unit::kShare},
                          {"self_ns", "self", Unit::kNanoseconds},
                          {"backward_ns", "backward", Unit::kNanoseconds},
                          {"peak_share", "of peak", Unit::kShare}},
              .text_rows = kModulesShown};
  add_module_rows(table, root, 0, 0, whole);
  hide_empty_columns(table);
  return table;
}

// Autotuning and loading can take more GPU time than the steps do. Returns the time whose launches count.
Interval leave_out_start_up(const Run& run, Report& report) {
  const Interval always{-kForever, kForever};
  const Steps& steps = run.main_steps();
  const Interval main =
      steps.is_main_loop && !run.trace.filter.limits_time() ? steps.main_part.hull() : always;
  Time outside = 0;
  Time all = 0;
  for (const Process& process : run.trace.processes) {
    for (const Operation& operation : process.operations) {
      if (!operation.selected || !operation.uses_gpu()) continue;
      all += operation.duration();
      outside += main.contains(operation.issued) ? 0 : operation.duration();
    }
  }
  const bool is_left_out = share_of(outside, all) >= kLargeStartUpShare && outside < all;
  report.set("left_out_ns", is_left_out ? outside : 0);
  if (!is_left_out) return always;
  report.say(
      fmt::format("Start-up and shut-down have {} of GPU work, which is left out; --start 0 includes it.",
                  format_duration(outside)),
      Style::kFaint);
  return main;
}

std::string how_to_name_more(const Trace& trace) {
  if (has_whole_graphs(trace))
    return fmt::format("Whole graphs have no operators. To see those, {}.", kHowToSeeInGraphs);
  const auto is_ours = [](const Process& process) { return process.info.source == "gpuinject"; };
  if (!std::ranges::any_of(trace.processes, is_ours))
    return "torch.profiler gives operators, with record_shapes=True their shapes, and with with_stack=True "
           "their modules.";
  if (trace.origins.empty()) return std::string(schema::how_to_record("raw_call_origin"));
  if (std::ranges::all_of(trace.origins, &std::string::empty, &Origin::operator_name))
    return "Only PyTorch and JAX have operators; --by line gives this program's lines.";
  return "Work that no operator is known for is named after its kernel, in brackets. For PyTorch, run "
         "--operators all records every step.";
}

}  // namespace

Report operators_report(const Run& run, OperatorsBy by, bool whole_stacks) {
  const Trace& trace = run.trace;
  Report report = start_report(trace);
  const std::vector<OperatorRow> rows = operator_rows(run.places(), leave_out_start_up(run, report));
  const auto time_with = [&](std::string OperatorRow::*text) {
    Time time = 0;
    for (const OperatorRow& row : rows) time += (row.*text).empty() ? 0 : row.sums.gpu;
    return time;
  };
  OperatorSums all;
  for (const OperatorRow& row : rows) all += row.sums;
  const Time whole = all.gpu;
  const double named = share_of(time_with(&OperatorRow::operator_name), whole);
  const double in_modules = share_of(time_with(&OperatorRow::module), whole);
  const double placed = share_of(time_with(&OperatorRow::where), whole);
  report.set("gpu_ns", whole);
  report.set("carried_share", share_of(all.carried, whole));
  report.set("named_share", named);
  report.set("module_share", in_modules);
  report.set("placed_share", placed);
  if (rows.empty()) {
    report.warnings.push_back(why_no_kernels(trace));
  } else {
    report.say(fmt::format(
        "Of {} of GPU work, {} has its operator, {} a module and {} its place in the program.",
        format_duration(whole), format_share(named), format_share(in_modules), format_share(placed)));
  }
  if (all.carried > 0) {
    report.say(
        fmt::format("For {} these are carried from sampled steps with the same kernels, so modules that take "
                    "turns at the same work can be mixed up. run --operators all observes every step.",
                    format_share(share_of(all.carried, whole))),
        Style::kFaint);
  }
  const std::vector<OperatorRow> groups = grouped(rows, by);
  report.add(operators_table(groups, whole, by));
  if (by == OperatorsBy::kModule) report.add(module_tree(groups, whole));
  if (by == OperatorsBy::kOperator && named > 0) {
    Table& table = report.add(operators_table(grouped(rows, OperatorsBy::kAll), whole, OperatorsBy::kAll));
    table.key = "origins";
    table.sentence = "The longest by operator, module and shapes:";
  }
  for (size_t index = 0; whole_stacks && index < std::min(groups.size(), kOriginsShown); ++index) {
    const OperatorRow& row = groups[index];
    if (row.stack == kNone) continue;
    report.say("");
    report.say(fmt::format("Row {}, its longest part:", index + 1), Style::kStrong);
    add_stack_lines(report, trace, row.stack, "    ");
  }
  if (std::ranges::any_of(groups,
                          [](const OperatorRow& row) { return row.sums.share_of_peak().has_value(); })) {
    report.say("");
    report.say(
        "Rates follow from the shapes. The peak is the data sheet's, of the tensor cores or of the memory, "
        "whichever limits the work; data in the cache can exceed it.",
        Style::kFaint);
  }
  if (!rows.empty() && named < kLeastNamedShare) {
    report.say("");
    report.say(how_to_name_more(trace), Style::kFaint);
  }
  return report;
}

}  // namespace gpuinject::analyze
