#include "analyze/analysis/operators/origins.h"

#include <map>
#include <set>

#include "analyze/analysis/knowledge/operator_facts.h"
#include "analyze/analysis/operators/carry.h"

namespace gpuinject::analyze {
namespace {

// The layers of a short Sequential differ from each other.
constexpr size_t kFewestRepeatedLeaves = 9;

// Calls `visit` with where each part of a path that is a number starts and ends.
template <class Visit>
void for_each_layer_number(std::string_view path, Visit visit) {
  for (size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('.', start), path.size());
    if (end > start && path.find_first_not_of("0123456789", start) >= end) visit(start, end);
  }
}

void fold_modules(std::vector<Origin>& origins) {
  struct Layers {
    std::set<std::string_view> numbers;
    bool have_parts = false;
  };
  std::map<std::string_view, Layers> lists;
  for (const Origin& origin : origins) {
    const std::string_view path = origin.module;
    for_each_layer_number(path, [&](size_t start, size_t end) {
      Layers& layers = lists[path.substr(0, start)];
      layers.numbers.insert(path.substr(start, end - start));
      layers.have_parts |= end < path.size();
    });
  }
  for (Origin& origin : origins) {
    const std::string_view path = origin.module;
    size_t copied = 0;
    for_each_layer_number(path, [&](size_t start, size_t end) {
      const Layers& layers = lists[path.substr(0, start)];
      if (layers.numbers.size() < (layers.have_parts ? 2 : kFewestRepeatedLeaves)) return;
      origin.folded_module.append(path.substr(copied, start - copied)) += '*';
      copied = end;
    });
    origin.folded_module += path.substr(copied);
  }
}

Index operator_range(const std::vector<bool>& is_operator, const Process& process,
                     const Operation& operation) {
  if (operation.call == kNone || operation.in_graph) return kNone;
  const Thread& thread = process.threads[process.thread_of(process.calls[operation.call])];
  const Index range = thread.range_at(operation.issued);
  return range != kNone && is_operator[thread.ranges[range].name] ? thread.ranges[range].name : kNone;
}

void name_operators(Trace& trace) {
  std::vector<std::string> of_kernels;
  for (const OperationName& name : trace.operation_names) of_kernels.push_back(operator_in_name(name));
  std::vector<bool> is_operator;
  for (const RangeName& range : trace.range_names) is_operator.push_back(range.is_operator());
  const bool has_operator_ranges = std::ranges::count(is_operator, true) > 0;
  schema::IntegersMap<3, Index> renamed;
  for (Process& process : trace.processes) {
    for (Operation& operation : process.operations) {
      const bool by_kernel = !of_kernels[operation.name].empty();
      const bool by_range = !by_kernel && has_operator_ranges && operation.origin == kNone;
      const Index range = by_range ? operator_range(is_operator, process, operation) : kNone;
      if (!by_kernel && range == kNone) continue;
      const auto [entry, is_new] = renamed.try_emplace(
          {operation.origin, by_kernel ? operation.name : kNone, range}, trace.origins.size());
      if (is_new) {
        Origin origin = trace.origin(operation.origin);
        origin.operator_name = by_kernel ? of_kernels[operation.name] : trace.range_names[range].name;
        // They are those of all that was compiled together.
        origin.shapes.clear();
        origin.shapes_vary = false;
        trace.origins.push_back(std::move(origin));
      }
      operation.origin = entry->second;
    }
  }
}

}  // namespace

void complete_origins(Trace& trace) {
  fold_modules(trace.origins);
  carry_origins(trace);
  name_operators(trace);
}

}  // namespace gpuinject::analyze
