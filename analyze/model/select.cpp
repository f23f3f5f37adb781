#include "analyze/model/select.h"

#include <fmt/core.h>

#include <charconv>
#include <set>

#include "analyze/base/error.h"
#include "analyze/base/units.h"
#include "analyze/model/name_matching.h"

namespace gpuinject::analyze {
namespace {

void select_processes(Trace& trace) {
  const Filter& filter = trace.filter;
  std::set<std::string> others;
  std::set<std::string> devices;
  bool found = !filter.limits_processes();
  for (const Process& process : trace.processes) {
    if (!filter.takes(process.info)) {
      others.insert(filter.rank ? process.label() : std::to_string(process.info.pid));
      continue;
    }
    found = true;
    for (const Stream& stream : process.streams) devices.insert(std::to_string(stream.device));
  }
  if (!found) {
    std::string wanted = filter.pid ? fmt::format("process {}", *filter.pid) : "";
    if (filter.rank) wanted += fmt::format("{}rank {}", filter.pid ? " of " : "", *filter.rank);
    throw UserError(fmt::format("{} has no {}; it has: {}", trace.path, wanted, some_of(others)));
  }
  if (filter.device && !devices.contains(std::to_string(*filter.device))) {
    throw UserError(
        fmt::format("{} has no work on device {}; it has: {}", trace.path, *filter.device, some_of(devices)));
  }
  std::erase_if(trace.processes, [&](const Process& process) {
    return !filter.takes(process.info) || (filter.device && process.operations.empty());
  });
}

// Returns how often the range occurs in this process.
size_t select_range(Process& process, const RangeChoice& choice) {
  BigVector<Interval> chosen;
  for (const Thread& thread : process.threads) {
    for (const Range& range : thread.ranges) {
      if (choice.names[range.name]) chosen.push_back(range.interval());
    }
  }
  const size_t occurrences = chosen.size();
  if (choice.occurrence > 0) {
    sort_nearly_sorted(chosen, [](Interval left, Interval right) { return left.start < right.start; });
    process.selection =
        choice.occurrence <= occurrences ? IntervalSet(chosen[choice.occurrence - 1]) : IntervalSet();
  } else {
    process.selection = IntervalSet::union_of(std::move(chosen));
  }
  process.window = {};
  for (const Interval range : process.selection) {
    Time end = range.end;
    for (Index index = process.first_operation_issued_from(range.start);
         index < process.operations.size() && process.operations[index].issued < range.end; ++index) {
      end = std::max(end, process.operations[index].end);
    }
    process.window.extend({range.start, end});
  }
  return occurrences;
}

void select_ranges(Trace& trace) {
  const RangeChoice choice = choose_range(trace);
  size_t most = 0;
  for (Process& process : trace.processes) most = std::max(most, select_range(process, choice));
  std::erase_if(trace.processes, [](const Process& process) { return process.window.empty(); });
  if (trace.processes.empty()) {
    throw UserError(fmt::format("--range {} selects nothing: the range occurs {}", trace.filter.range,
                                counted(most, "time")));
  }
  trace.window = {};
  for (const Process& process : trace.processes) trace.window = trace.window | process.window;
}

void select_times(Trace& trace) {
  const IntervalSet asked(
      {trace.filter.start_ns.value_or(-kForever), trace.filter.end_ns.value_or(kForever)});
  const Interval whole = trace.window.hull();
  trace.window = trace.window & asked;
  if (trace.window.empty()) {
    throw UserError(fmt::format("--start and --end select nothing: the records run from {} to {}",
                                format_instant(whole.start), format_instant(whole.end)));
  }
  for (Process& process : trace.processes) {
    process.window = process.window & asked;
    process.selection = process.selection & asked;
  }
}

void mark_selected(Process& process, const Filter& filter, const std::vector<bool>& kernels) {
  for (Call& call : process.calls) {
    const bool other_device =
        filter.device && call.first_operation == kNone && process.kind_of(call) <= CallKind::kMemset;
    call.selected = kernels.empty() && !other_device && process.selection.contains(call.start);
  }
  for (BigVector<Operation>* operations : {&process.operations, &process.untimed}) {
    for (Operation& operation : *operations) {
      // Work belongs to the range that launched it, but to the time at which it ran.
      const Time time =
          filter.range.empty() && operation.start != kUnknown ? operation.start : operation.issued;
      operation.selected = (kernels.empty() || (operation.is_kernel() && kernels[operation.name])) &&
                           (!filter.limits_time() || process.selection.contains(time));
      if (operation.selected && !kernels.empty() && operation.call != kNone)
        process.calls[operation.call].selected = true;
    }
  }
}

}  // namespace

// A name that itself ends in "/3" wins over the third occurrence of what comes before.
RangeChoice choose_range(const Trace& trace) {
  const std::string_view text = trace.filter.range;
  if (auto names = ranges_named(trace, text); !names.empty()) return {names};
  const size_t slash = text.rfind('/');
  size_t occurrence = 0;
  if (slash != std::string_view::npos &&
      std::from_chars(text.data() + slash + 1, text.data() + text.size(), occurrence).ptr ==
          text.data() + text.size()) {
    if (auto names = ranges_named(trace, text.substr(0, slash)); !names.empty()) {
      if (occurrence == 0) throw UserError("occurrences of a range are counted from 1, as in NAME/1");
      return {names, occurrence};
    }
  }
  throw no_such_range(trace, text);
}

void keep_device(Process& process, int64_t device) {
  for (BigVector<Operation>* operations : {&process.operations, &process.untimed}) {
    const Operation* last = std::remove_if(
        operations->begin(), operations->end(),
        [&](const Operation& operation) { return process.streams[operation.stream].device != device; });
    operations->resize(last - operations->begin());
  }
  const Allocation* last =
      std::remove_if(process.allocations.begin(), process.allocations.end(),
                     [&](const Allocation& allocation) { return allocation.device != device; });
  process.allocations.resize(last - process.allocations.begin());
  const Tensor* kept = std::remove_if(process.tensors.begin(), process.tensors.end(),
                                      [&](const Tensor& tensor) { return tensor.device != device; });
  process.tensors.resize(kept - process.tensors.begin());
}

void apply_filter(Trace& trace) {
  select_processes(trace);
  trace.window = {};
  for (Process& process : trace.processes) {
    process.window = IntervalSet(process.span);
    process.selection = IntervalSet({-kForever, kForever});
    trace.window = trace.window | process.window;
  }
  trace.window = IntervalSet(trace.window.hull());
  const Filter& filter = trace.filter;
  if (!filter.range.empty()) select_ranges(trace);
  if (filter.start_ns || filter.end_ns) select_times(trace);
  if (filter.empty()) return;
  const std::vector<bool> kernels =
      filter.kernel.empty() ? std::vector<bool>() : operations_matching(trace, "--kernel", filter.kernel);
  for (Process& process : trace.processes) mark_selected(process, filter, kernels);
}

}  // namespace gpuinject::analyze
