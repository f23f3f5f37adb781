#include <fmt/core.h>

#include <memory>

#include "analyze/base/units.h"
#include "analyze/model/completeness.h"
#include "analyze/model/errors.h"
#include "analyze/reports/event_list.h"
#include "analyze/reports/kernel_groups.h"
#include "analyze/reports/reports.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kEventsShown = 40;

// A row is these five groups of cells.
std::vector<Column> event_columns(const Trace& trace) {
  return {{"start_ns", "start", Unit::kInstant},
          {"duration_ns", "took", Unit::kNanoseconds},
          {"pid", trace.processes.size() > 1 ? "pid" : "", Unit::kPlain},
          {"kind", ""},
          {"name", ""},
          {"short_name", "what"},
          {"correlation_id", ""},

          {"call", "launched by", Unit::kText, true},
          {"queue_ns", "queued", Unit::kNanoseconds, true},
          {"call_start_ns", ""},
          {"call_duration_ns", ""},
          {"tid", ""},
          {"result", ""},
          {"range", ""},

          {"device", trace.gpus.size() > 1 ? "GPU" : "", Unit::kPlain, true},
          {"stream", "stream", Unit::kPlain, true},
          {"in_graph", ""},

          {"", "size", Unit::kPlain, true},
          {"grid", ""},
          {"block", ""},
          {"bytes", ""},
          {"src_kind", ""},
          {"dst_kind", ""},

          {"estimated", ""}};
}

// `work` is null for the call's own row.
void add_call_cells(Row& row, const Trace& trace, const Process& process, const Call& call,
                    const Operation* work) {
  const Thread& thread = process.threads[process.thread_of(call)];
  const Index range = thread.range_at(call.start);
  const bool queued = work != nullptr && work->start >= call.end;
  append(row, {work != nullptr ? trace.name_of(process, call).name : Value(),
               queued ? work->start - call.end : Value(), call.start, call.duration(), thread.tid,
               known(process.site_of(call).result),
               range == kNone ? Value() : trace.range_names[thread.ranges[range].name].name});
}

void add_size_cells(Row& row, const Trace& trace, const Operation& operation) {
  if (operation.kind == OperationKind::kGraph) return;
  if (!operation.is_kernel()) {
    return append(row, {format_bytes(static_cast<double>(operation.bytes)),
                        {},
                        {},
                        operation.bytes,
                        memory_kind_name(operation.src_kind),
                        memory_kind_name(operation.dst_kind)});
  }
  const KernelConfig& config = trace.configs[operation.config];
  const schema::LaunchConfig& launch = config.launch;
  append(row,
         {config.blocks() > 0 ? fmt::format("{}×{}", config.blocks(), config.threads_per_block()) : Value(),
          shape_text(launch.grid_x, launch.grid_y, launch.grid_z),
          shape_text(launch.block_x, launch.block_y, launch.block_z)});
}

void add_operation_cells(Row& row, const Trace& trace, const Process& process, const Operation& operation) {
  constexpr const char* kKinds[] = {"kernel", "memcpy", "memset", "graph"};
  constexpr size_t kCallCells = 7, kSizeCells = 6;
  const OperationName& name = trace.name_of(operation);
  append(row, {known(operation.start), operation.end == kUnknown ? Value() : operation.duration(),
               process.info.pid, kKinds[static_cast<size_t>(operation.kind)], name.name,
               operation.is_estimated ? name.short_name + " (estimated)" : name.short_name,
               known(operation.correlation_id)});
  if (operation.call == kNone) {
    row.resize(row.size() + kCallCells);
  } else {
    add_call_cells(row, trace, process, process.calls[operation.call], &operation);
  }
  const Stream& stream = process.streams[operation.stream];
  append(row, {stream.device, known(stream.id), operation.in_graph});
  const size_t cells = row.size() + kSizeCells;
  add_size_cells(row, trace, operation);
  row.resize(cells);
  row.emplace_back(operation.is_estimated);
}

void add_own_call_cells(Row& row, const Trace& trace, const Process& process, const Call& call) {
  const std::string& name = trace.name_of(process, call).name;
  append(row, {call.start, call.duration(), process.info.pid, "call", name,
               is_failure(process.site_of(call)) ? name + " (failed)" : name, known(call.correlation_id)});
  add_call_cells(row, trace, process, call, nullptr);
}

}  // namespace

Report events_report(const Trace& trace, bool calls) {
  const auto list =
      std::make_shared<EventList>(list_events(trace, calls ? EventKinds::kBoth : EventKinds::kGpuWork));
  const auto call_count = static_cast<int64_t>(list->calls.size());
  const int64_t operations = static_cast<int64_t>(list->events.size()) - call_count;
  Report report = start_report(trace);
  report.set("events", list->events.size());
  if (operations == 0) report.warnings.push_back(why_no_kernels(trace));
  if (!list->events.empty()) {
    report.say(fmt::format(
        "{}{}, in the order in which they started. Queued is the time from the end of the launch.",
        counted(operations, "GPU operation"), calls ? " and " + counted(call_count, "call") : ""));
  }
  Table& table = report.add(Table{.columns = event_columns(trace), .text_rows = kEventsShown});
  table.next_row = [&trace, list, cells = table.columns.size(), next = size_t{0}](Row& row) mutable {
    if (next == list->events.size()) return false;
    const Event& event = list->events[next++];
    const Process& process = trace.processes[event.process];
    if (event.operation != nullptr) {
      add_operation_cells(row, trace, process, *event.operation);
    } else {
      add_own_call_cells(row, trace, process, list->calls[event.call]);
    }
    row.resize(cells);
    return true;
  };
  return report;
}

}  // namespace gpuinject::analyze
