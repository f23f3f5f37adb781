#include "analyze/reports/range_tree.h"

#include <map>
#include <tuple>
#include <unordered_map>

#include "analyze/analysis/timeline/range_work.h"
#include "analyze/base/safe_text.h"

namespace gpuinject::analyze {
namespace {

// "phase 1" to "phase 3" are worth a row each; the steps of a loop are not.
constexpr size_t kFewestCounted = 5;

// "step " for "step 12"; empty for a name that ends in no counter.
std::string_view stem_of(std::string_view name) {
  const size_t last = name.find_last_not_of("0123456789");
  const bool counted = last != std::string_view::npos && last + 1 < name.size() &&
                       std::string_view("# _-:=/").find(name[last]) != std::string_view::npos;
  return counted ? name.substr(0, last + 1) : std::string_view();
}

// A number that recurs, as in "layer 3", names a thing and is no counter.
std::vector<bool> recurring_names(const Trace& trace) {
  std::vector<bool> recurs(trace.range_names.size());
  std::vector<const Thread*> last_seen(trace.range_names.size());
  for (const Process& process : trace.processes) {
    for (const Thread& thread : process.threads) {
      for (const Range& range : thread.ranges) {
        if (std::exchange(last_seen[range.name], &thread) == &thread) recurs[range.name] = true;
      }
    }
  }
  return recurs;
}

// Returns the label of each of the trace's range names.
std::vector<Index> make_labels(const Trace& trace, bool group_counters, std::vector<RangeName>& labels) {
  struct Stem {
    size_t names = 0;
    bool recurs = false;
  };
  std::unordered_map<std::string_view, Stem> stems;
  const std::vector<bool> recurs = group_counters ? recurring_names(trace) : std::vector<bool>();
  for (Index index = 0; index < recurs.size(); ++index) {
    Stem& stem = stems[stem_of(trace.range_names[index].name)];
    stem = {stem.names + 1, stem.recurs || recurs[index]};
  }
  std::map<std::tuple<std::string, std::string_view, schema::RangeKind>, Index> indexes;
  std::vector<Index> of_name;
  for (const RangeName& range : trace.range_names) {
    const std::string_view text = group_counters ? stem_of(range.name) : "";
    const bool counter = !text.empty() && !stems[text].recurs &&
                         stems[text].names >= (text.ends_with('#') ? 2 : kFewestCounted);
    const std::string name = counter ? std::string(text) + "N" : range.name;
    const auto [found, added] = indexes.try_emplace({name, range.domain, range.kind}, labels.size());
    if (added) labels.push_back({name, range.domain, range.kind});
    of_name.push_back(found->second);
  }
  return of_name;
}

uint64_t pair_key(Index high, Index low) { return uint64_t{high} << 32 | low; }

class TreeBuilder {
 public:
  TreeBuilder(const Trace& trace, bool flat)
      : trace_(trace), flat_(flat), label_of_(make_labels(trace, !flat, tree_.labels)) {
    tree_.marks.resize(trace.range_names.size());
    last_node_.resize(tree_.labels.size(), kNone);
  }

  RangeTree build() {
    for (const Process& process : trace_.processes) {
      nodes_of_.assign(process.threads.size(), {});
      for_each_range_work(process, [&](const RangeWork& work) { add_range(process, work); });
      for (const Operation& operation : process.operations) {
        if (operation.selected && operation.call != kNone) add_operation(process, operation);
      }
    }
    for (const auto& entry : work_) tree_.work.push_back(entry.second);
    std::sort(tree_.work.begin(), tree_.work.end(), [&](const NodeWork& left, const NodeWork& right) {
      return std::tie(left.node, right.time, trace_.operation_names[left.name].name) <
             std::tie(right.node, left.time, trace_.operation_names[right.name].name);
    });
    return std::move(tree_);
  }

 private:
  Index node_for(Index parent, Index label) {
    if (parent != kNone && tree_.nodes[parent].depth + 1 == kDeepestRange)
      parent = tree_.nodes[parent].parent;
    Index& last = last_node_[label];
    if (last != kNone && tree_.nodes[last].parent == parent) return last;
    const auto [found, added] = children_.try_emplace(pair_key(parent, label), tree_.nodes.size());
    if (added) tree_.nodes.push_back({parent, label, parent == kNone ? 0 : tree_.nodes[parent].depth + 1});
    return last = found->second;
  }

  void add_range(const Process& process, const RangeWork& work) {
    const Range& range = process.threads[work.thread].ranges[work.range];
    BigVector<Index>& nodes = nodes_of_[work.thread];
    nodes.push_back(kNone);
    const bool cut = trace_.filter.limits_time();
    const Time host = cut ? process.selection.overlap(range.interval()) : range.duration();
    const bool in_time = !cut || host > 0 || process.selection.contains(range.start);
    if (tree_.labels[label_of_[range.name]].kind == schema::RangeKind::kMark) {
      tree_.marks[range.name] += in_time ? 1 : 0;
      return;
    }
    if (work.operations == 0 && (!in_time || !trace_.filter.kernel.empty())) return;
    const Index parent = range.parent == kNone ? kNone : nodes[range.parent];
    nodes.back() = node_for(flat_ ? kNone : parent, label_of_[range.name]);
    if (parent != kNone) tree_.nodes[parent].in_children += host;
    RangeNode& node = tree_.nodes[nodes.back()];
    node.host.add(host);
    node.operations += work.operations;
    node.kernels += work.kernels;
    node.gpu_time += work.gpu_time;
    node.projection += work.projection.length();
    node.projected += work.operations > 0 ? 1 : 0;
  }

  void add_operation(const Process& process, const Operation& operation) {
    const Index index = process.thread_of(process.calls[operation.call]);
    const Thread& thread = process.threads[index];
    around_.clear();
    thread.visit_ranges_at(operation.issued, [&](const Range& range) {
      for (Index node = nodes_of_[index][&range - thread.ranges.begin()]; node != kNone;
           node = tree_.nodes[node].parent)
        add_work(around_.emplace_back(node), operation);
      return flat_;
    });
    Index parent = around_.empty() ? kNone : around_[0];
    for (const Index label : captured_in(operation.origin)) {
      // A range that holds both the capture and the launch has the work already.
      if (std::ranges::count(around_, label, [&](Index node) { return tree_.nodes[node].label; }) > 0)
        continue;
      parent = node_for(flat_ ? kNone : parent, label);
      add_replayed(parent, operation);
    }
  }

  void add_work(Index node, const Operation& operation) {
    NodeWork& work = work_[pair_key(node, operation.name)];
    work = {node, operation.name, work.count + 1, work.time + operation.duration()};
  }

  void add_replayed(Index index, const Operation& operation) {
    add_work(index, operation);
    RangeNode& node = tree_.nodes[index];
    auto& [launch, end] = last_replays_[index];
    if (node.replays == 0 || launch != operation.correlation_id) {
      launch = operation.correlation_id;
      ++node.replays;
      ++node.projected;
      end = operation.start;
    }
    node.projection += std::max<Time>(operation.end - end, 0);
    end = std::max(end, operation.end);
    ++node.operations;
    node.kernels += operation.is_kernel() ? 1 : 0;
    node.gpu_time += operation.duration();
  }

  // The labels of the ranges that were open where a graph's node was captured, the outermost first.
  const std::vector<Index>& captured_in(Index origin) {
    static const std::vector<Index> kNoLabels;
    const std::string_view names = trace_.origin(origin).ranges;
    if (names.empty()) return kNoLabels;
    const auto [entry, is_new] = captures_.try_emplace(names);
    if (!is_new) return entry->second;
    for (const std::string_view name : parts_of(names, '\n')) {
      entry->second.push_back(std::ranges::find(tree_.labels, name, &RangeName::name) - tree_.labels.begin());
      if (entry->second.back() < tree_.labels.size()) continue;
      tree_.labels.push_back({std::string(name), "", schema::RangeKind::kPushPop});
      last_node_.push_back(kNone);
    }
    return entry->second;
  }

  const Trace& trace_;
  bool flat_;
  RangeTree tree_;
  std::vector<Index> label_of_;
  std::vector<Index> last_node_;  // of each label, which spares most look-ups
  std::unordered_map<uint64_t, Index> children_;
  std::unordered_map<uint64_t, NodeWork> work_;
  std::vector<Index> around_;  // the nodes that hold the present operation's launch, the innermost first
  std::unordered_map<std::string_view, std::vector<Index>> captures_;
  std::unordered_map<Index, std::pair<int64_t, Time>> last_replays_;  // of a node: its launch and its end
  std::vector<BigVector<Index>> nodes_of_;  // for each range of each thread of the current process
};

}  // namespace

RangeTree build_range_tree(const Trace& trace, bool flat) { return TreeBuilder(trace, flat).build(); }

}  // namespace gpuinject::analyze
