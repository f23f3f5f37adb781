#include <fmt/core.h>

#include <numeric>

#include "analyze/base/units.h"
#include "analyze/model/name_matching.h"
#include "analyze/reports/range_tree.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

constexpr Index kDeepestIndent = 12;
constexpr size_t kDetailsShown = 8;

// A node weighs its host time or its GPU time, and at least as much as any node inside it.
std::vector<Index> heaviest_first(const RangeTree& tree) {
  std::vector<Time> weights(tree.nodes.size());
  for (Index index = tree.nodes.size(); index-- > 0;) {
    const RangeNode& node = tree.nodes[index];
    weights[index] = std::max({weights[index], node.host.totals().total, node.gpu_time});
    if (node.parent != kNone) weights[node.parent] = std::max(weights[node.parent], weights[index]);
  }
  std::vector<Index> order(tree.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index left, Index right) { return weights[left] > weights[right]; });
  return order;
}

// The kept nodes, each before those inside it.
std::vector<Index> tree_order(const RangeTree& tree, size_t most_rows) {
  std::vector<Index> kept = heaviest_first(tree);
  kept.resize(std::min(kept.size(), most_rows));
  std::vector<std::vector<Index>> children(tree.nodes.size());
  std::vector<Index> pending;
  for (auto node = kept.rbegin(); node != kept.rend(); ++node) {
    const Index parent = tree.nodes[*node].parent;
    (parent == kNone ? pending : children[parent]).push_back(*node);
  }
  std::vector<Index> order;
  while (!pending.empty()) {
    order.push_back(pending.back());
    pending.pop_back();
    pending.insert(pending.end(), children[order.back()].begin(), children[order.back()].end());
  }
  return order;
}

std::span<const NodeWork> work_of(const RangeTree& tree, Index node) {
  const auto [first, last] =
      std::equal_range(tree.work.begin(), tree.work.end(), NodeWork{node},
                       [](const NodeWork& left, const NodeWork& right) { return left.node < right.node; });
  return {first, last};
}

std::string qualified(const RangeName& range) {
  return range.domain.empty() ? range.name : range.domain + ":" + range.name;
}

Table ranges_table(const Trace& trace, RangeTree& tree, const std::vector<Index>& order) {
  Table table{.columns = {{"id", ""},
                          {"parent", ""},
                          {"depth", ""},
                          {"name", ""},
                          {"domain", ""},
                          {"", "range"},
                          {"calls", "calls", Unit::kCount},
                          {"host_ns", "host", Unit::kNanoseconds},
                          {"gpu_ns", "GPU", Unit::kNanoseconds},
                          {"projection_ns", "projected", Unit::kNanoseconds},
                          {"median_ns", "median", Unit::kNanoseconds, true},
                          {"p99_ns", "p99", Unit::kNanoseconds, true},
                          {"kernels", "kernels", Unit::kCount, true},
                          {"top_operation", "mostly", Unit::kText, true},
                          {"self_ns", "self", Unit::kNanoseconds, true},
                          {"p90_ns", "p90", Unit::kNanoseconds, true},
                          {"p95_ns", ""},
                          {"mean_ns", ""},
                          {"min_ns", ""},
                          {"max_ns", ""},
                          {"operations", ""},
                          {"calls_with_gpu_work", ""}},
              .text_rows = SIZE_MAX,
              .cut_by_top = false};
  std::vector<int64_t> ids(tree.nodes.size());
  for (const Index index : order) {
    RangeNode& node = tree.nodes[index];
    const RangeName& label = tree.labels[node.label];
    const Totals& host = node.host.totals();
    const std::span<const NodeWork> work = work_of(tree, index);
    ids[index] = std::ssize(table.rows) + 1;
    table.rows.push_back({ids[index],
                          node.parent == kNone ? Value() : ids[node.parent],
                          node.depth,
                          label.name,
                          known(label.domain),
                          std::string(std::min(node.depth, kDeepestIndent), ' ') + qualified(label),
                          host.count + node.replays,
                          host.total,
                          node.gpu_time,
                          node.projection,
                          node.host.median(),
                          node.host.percentile(99),
                          node.kernels,
                          work.empty() ? Value() : trace.operation_names[work[0].name].short_name,
                          std::max<Time>(host.total - node.in_children, 0),
                          node.host.percentile(90),
                          node.host.percentile(95),
                          node.host.mean(),
                          node.host.min(),
                          node.host.max(),
                          node.operations,
                          node.projected});
  }
  return table;
}

// Text lists the innermost rows only, since the others repeat them.
void add_work_tables(Report& report, const Trace& trace, const RangeTree& tree,
                     const std::vector<Index>& order) {
  Table& all = report.add(Table{.key = "gpu_work",
                                .columns = {{"id", ""},
                                            {"range", "range"},
                                            {"name", ""},
                                            {"short_name", "GPU work"},
                                            {"calls", "calls", Unit::kCount},
                                            {"total_ns", "total", Unit::kNanoseconds}},
                                .text_rows = 0,
                                .cut_by_top = false});
  std::vector<std::pair<Time, size_t>> innermost;
  for (size_t position = 0; position < order.size(); ++position) {
    const RangeNode& node = tree.nodes[order[position]];
    const bool is_leaf = position + 1 == order.size() || tree.nodes[order[position + 1]].depth <= node.depth;
    for (const NodeWork& work : work_of(tree, order[position])) {
      const OperationName& name = trace.operation_names[work.name];
      if (is_leaf) innermost.emplace_back(-work.time, all.rows.size());
      all.rows.push_back({position + 1, qualified(tree.labels[node.label]), name.name, name.short_name,
                          work.count, work.time});
    }
  }
  std::sort(innermost.begin(), innermost.end());
  Table& shown = report.add(Table{.key = "",
                                  .sentence = "The longest GPU work of the innermost of these ranges:",
                                  .columns = all.columns,
                                  .text_rows = kDetailsShown});
  for (const auto& entry : innermost) shown.rows.push_back(all.rows[entry.second]);
}

Table marks_table(const Trace& trace, const RangeTree& tree) {
  std::vector<Index> names;
  for (Index name = 0; name < tree.marks.size(); ++name) {
    if (tree.marks[name] > 0) names.push_back(name);
  }
  std::stable_sort(names.begin(), names.end(),
                   [&](Index left, Index right) { return tree.marks[left] > tree.marks[right]; });
  Table table{.key = "marks",
              .sentence = "Marks, which have no duration:",
              .columns = {{"name", "mark"},
                          {"domain", "domain", Unit::kText, true},
                          {"calls", "count", Unit::kCount}},
              .text_rows = kDetailsShown};
  for (const Index name : names)
    table.rows.push_back(
        {trace.range_names[name].name, known(trace.range_names[name].domain), tree.marks[name]});
  return table;
}

std::string why_no_ranges(const Trace& trace) {
  const auto is_range = [](const RangeName& name) { return name.kind != schema::RangeKind::kMark; };
  if (std::any_of(trace.range_names.begin(), trace.range_names.end(), is_range))
    return "No range matches the filters.";
  return "The trace holds no ranges. Mark the program's phases with nvtxRangePush and nvtxRangePop; in "
         "PyTorch use torch.cuda.nvtx.range, or torch.autograd.profiler.emit_nvtx for every operator.";
}

}  // namespace

Report ranges_report(const Trace& trace, RangesBy by, size_t most_rows) {
  RangeTree tree = build_range_tree(trace, by == RangesBy::kName);
  const std::vector<Index> order = tree_order(tree, most_rows);
  int64_t count = 0;
  for (const RangeNode& node : tree.nodes) count += node.host.totals().count + node.replays;
  Report report = start_report(trace);
  report.set("ranges", count);
  if (count == 0) {
    report.warnings.push_back(why_no_ranges(trace));
  } else {
    report.say(
        fmt::format("{} in {} of wall time. GPU is the time of the work launched in a range, whenever "
                    "it ran; projected is from the start of its first operation to the end of its last.",
                    counted(count, "range"), format_duration(trace.wall())));
  }
  std::set<std::string> never_closed;
  for (const Process& process : trace.processes) {
    for (const Index name : process.never_closed) never_closed.insert(qualified(trace.range_names[name]));
  }
  if (!never_closed.empty()) {
    report.say(
        fmt::format("Never seen to close: {}. Look for a missing pop. A library's range is given no time. "
                    "The program's own lasts to its end or, in a loop, until it is opened again or its "
                    "thread falls silent.",
                    some_of(never_closed)),
        Style::kWarning);
  }
  if (std::ranges::count(tree.nodes, kDeepestRange - 1, &RangeNode::depth) > 0)
    report.say(fmt::format("Ranges that nest more than {} deep are listed at that depth.", kDeepestRange),
               Style::kFaint);
  report.set("never_closed", never_closed.size());
  report.add(ranges_table(trace, tree, order));
  if (order.size() < tree.nodes.size()) {
    report.say(fmt::format("… {} with less time; --top 0 shows all",
                           counted(std::ssize(tree.nodes) - std::ssize(order), "more row")),
               Style::kFaint);
  }
  add_work_tables(report, trace, tree, order);
  report.add(marks_table(trace, tree));
  return report;
}

}  // namespace gpuinject::analyze
