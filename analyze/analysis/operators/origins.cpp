#include "analyze/analysis/operators/origins.h"

#include <map>
#include <set>

#include "analyze/analysis/knowledge/kernel_facts.h"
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
  for (const RangeName& range : trace.range_names)
    is_operator.push_back(!origin_in_range(range).operator_name.empty());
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
        Origin origin =
            by_kernel ? trace.origin(operation.origin) : Origin{origin_in_range(trace.range_names[range])};
        if (by_kernel) origin.operator_name = of_kernels[operation.name];
        if (!by_kernel) origin.folded_module = origin.module;
        // They are those of all that was compiled together.
        origin.shapes.clear();
        origin.shapes_vary = false;
        trace.origins.push_back(std::move(origin));
      }
      operation.origin = entry->second;
    }
  }
}

void name_library_calls(Trace& trace) {
  if (std::ranges::none_of(trace.origins, is_library_call)) return;
  const std::vector<KernelFacts> kernels = facts_of_kernels(trace);
  std::vector<Role> roles(trace.origins.size());
  for (const Process& process : trace.processes) {
    for (const Operation& operation : process.operations) {
      const Role role = kernels[operation.name].role;
      if (operation.origin != kNone && role >= Role::kProduct && role <= Role::kAttention)
        roles[operation.origin] = role;
    }
  }
  for (size_t index = 0; index < roles.size(); ++index) {
    Origin& origin = trace.origins[index];
    if (roles[index] != Role::kOther && is_library_call(origin))
      origin.operator_name.insert(0, std::string(role_name(roles[index])) + " ");
  }
}

}  // namespace

void complete_origins(Trace& trace) {
  fold_modules(trace.origins);
  carry_origins(trace);
  name_operators(trace);
  name_library_calls(trace);
}

}  // namespace gpuinject::analyze
