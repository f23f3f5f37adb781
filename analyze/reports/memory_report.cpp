#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analyze/analysis/memory/growth.h"
#include "analyze/base/units.h"
#include "analyze/model/memory_space.h"
#include "analyze/reports/allocation_tables.h"
#include "analyze/reports/distribution.h"
#include "analyze/reports/place_rows.h"
#include "analyze/reports/reports.h"
#include "analyze/reports/tensor_tables.h"
#include "schema/format.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kCopySizesShown = 20;

struct Traffic {
  Distribution durations;
  int64_t bytes = 0;
  int64_t timed_bytes = 0;

  void add(const Operation& operation) {
    bytes = add_bytes(bytes, operation.bytes);
    if (operation.end == kUnknown) return durations.add_untimed();
    durations.add(operation.duration());
    timed_bytes = add_bytes(timed_bytes, operation.bytes);
  }
  int64_t count() const { return durations.totals().count; }
  Time time() const { return durations.totals().total; }
  Value bandwidth() const {
    return time() > 0 && timed_bytes > 0 ? std::round(share_of(timed_bytes, time()) * 1e9) : Value();
  }
};

// A direction or a memset, and the kinds of memory at its two ends.
using Route = std::tuple<Index, MemoryKind, MemoryKind>;

struct RouteTraffic {
  PlaceTally places;
  Traffic all;
  std::map<int64_t, Traffic> by_size;  // by the least size of the class
};

using Routes = std::vector<std::pair<Route, RouteTraffic>>;

// Under a kilobyte, then by powers of ten.
int64_t size_class(int64_t bytes) {
  int64_t least = 1000;
  if (bytes < least) return 0;
  while (least <= bytes / 10) least *= 10;
  return least;
}

Routes gather_routes(const Trace& trace, const Places& places) {
  std::map<Route, RouteTraffic> routes;
  for (const Process& process : trace.processes) {
    for (const BigVector<Operation>* operations : {&process.operations, &process.untimed}) {
      for (const Operation& operation : *operations) {
        if (!operation.selected || operation.is_kernel() || operation.kind == OperationKind::kGraph) continue;
        const Route route{operation.name, operation.src_kind, operation.dst_kind};
        auto found = routes.find(route);
        if (found == routes.end()) found = routes.emplace(route, RouteTraffic{PlaceTally(places)}).first;
        RouteTraffic& traffic = found->second;
        traffic.all.add(operation);
        traffic.by_size[size_class(operation.bytes)].add(operation);
        if (operation.call != kNone)
          traffic.places.add_call(process, operation.call,
                                  operation.end == kUnknown ? 0 : operation.duration());
      }
    }
  }
  Routes ranked(std::make_move_iterator(routes.begin()), std::make_move_iterator(routes.end()));
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto& left, const auto& right) {
    return left.second.all.time() > right.second.all.time();
  });
  return ranked;
}

// "copy GPU → host, pageable": the kinds of memory that the direction does not imply.
std::string route_label(const Trace& trace, const Route& route) {
  const auto& [name, source, destination] = route;
  std::string label = trace.operation_names[name].short_name;
  for (const MemoryKind kind : {source, destination == source ? MemoryKind::kUnknown : destination}) {
    if (kind != MemoryKind::kUnknown && kind != MemoryKind::kDevice && kind != MemoryKind::kArray)
      label += ", " + std::get<std::string>(memory_kind_name(kind).data);
  }
  return label;
}

std::vector<Column> route_columns() {
  return {{"name", ""}, {"short_name", "operation"}, {"src_kind", ""}, {"dst_kind", ""}};
}

Row route_cells(const Trace& trace, const Route& route) {
  const auto& [name, source, destination] = route;
  return {trace.operation_names[name].name, route_label(trace, route), memory_kind_name(source),
          memory_kind_name(destination)};
}

void add_copies(Report& report, const Trace& trace, Routes& routes, PlaceRows& place_rows) {
  int64_t count = 0;
  int64_t bytes = 0;
  Time time = 0;
  for (const auto& entry : routes) {
    count += entry.second.all.count();
    bytes = add_bytes(bytes, entry.second.all.bytes);
    time += entry.second.all.time();
  }
  report.set("operations", count);
  report.set("bytes", bytes);
  report.set("total_ns", time);
  report.say(count > 0              ? fmt::format("{} wrote {} in {} of GPU time, in {} of wall time.",
                                                  counted(count, "copy or memset", "copies and memsets"),
                                                  format_bytes(static_cast<double>(bytes)), format_duration(time),
                                                  format_duration(trace.wall()))
             : trace.filter.empty() ? "The trace holds no copy or memset."
                                    : "No copy or memset matches the filters.");
  Table& table = report.add(Table{.columns = route_columns()});
  append(table.columns,
         {{"bytes", "bytes", Unit::kBytes}, {"bytes_per_second", "bandwidth", Unit::kBytesPerSecond}});
  add_distribution_columns(table.columns);
  show_only(table.columns, 0,
            {"short_name", "bytes", "bytes_per_second", "calls", "total_ns", "median_ns", "max_ns"});
  table.columns.push_back({"where", ""});
  for (auto& [route, traffic] : routes) {
    const std::vector<Place> where = traffic.places.places();
    Row& row = table.rows.emplace_back(route_cells(trace, route));
    append(row, {traffic.all.bytes, traffic.all.bandwidth()});
    add_distribution(row, traffic.all.durations, time);
    row.push_back(first_place(where));
    place_rows.add(route_label(trace, route), where);
  }
}

Table sizes_table(const Trace& trace, const Routes& routes) {
  Table table{.key = "sizes",
              .sentence = "By size. A small copy takes as long as its latency, so its bandwidth says little:",
              .columns = route_columns(),
              .text_rows = kCopySizesShown};
  append(table.columns, {{"from_bytes", ""},
                         {"to_bytes", "under", Unit::kBytes},
                         {"bytes_per_second", "bandwidth", Unit::kBytesPerSecond},
                         {"calls", "calls", Unit::kCount},
                         {"total_ns", "total", Unit::kNanoseconds},
                         {"mean_ns", "mean", Unit::kNanoseconds, true},
                         {"bytes", "bytes", Unit::kBytes, true}});
  for (const auto& [route, traffic] : routes) {
    for (const auto& [least, sized] : traffic.by_size) {
      append(table.rows.emplace_back(route_cells(trace, route)),
             {least, std::clamp<int64_t>(least, 100, INT64_MAX / 10) * 10, sized.bandwidth(), sized.count(),
              sized.time(), sized.durations.mean(), sized.bytes});
    }
  }
  return table;
}

struct UnifiedKind {
  const char* name;
  const char* label;
  bool counts_bytes;
};

// In the order of schema::UnifiedMemoryKind.
constexpr UnifiedKind kUnifiedKinds[] = {{"other", "other", false},
                                         {"bytes_to_device", "migration to the GPU", true},
                                         {"bytes_to_host", "migration to the host", true},
                                         {"cpu_faults", "page faults on the host", false},
                                         {"gpu_faults", "page faults on the GPU", false},
                                         {"thrashing", "thrashing", true},
                                         {"throttling", "throttling", true},
                                         {"remote_map", "remote mapping", true},
                                         {"bytes_between_devices", "migration between GPUs", true}};

Table unified_memory_table(const Trace& trace) {
  struct Sum {
    int64_t events = 0;
    int64_t amount = 0;
    Time time = 0;
  };
  std::map<schema::UnifiedMemoryKind, Sum> sums;
  for (const Process& process : trace.processes) {
    for (const UnifiedMemoryEvent& event : process.unified_memory) {
      if (trace.filter.limits_time() && !process.window.contains(event.start)) continue;
      Sum& sum = sums[event.kind];
      sum = {sum.events + 1, add_bytes(sum.amount, event.amount), sum.time + event.end - event.start};
    }
  }
  Table table{.key = "unified_memory",
              .sentence = "Managed memory faulted and moved:",
              .columns = {{"name", ""},
                          {"", "event"},
                          {"events", "records", Unit::kCount},
                          {"faults", "faults", Unit::kCount, true},
                          {"bytes", "bytes", Unit::kBytes, true},
                          {"total_ns", "time", Unit::kNanoseconds}}};
  for (const auto& [kind, sum] : sums) {
    const UnifiedKind& described = kUnifiedKinds[static_cast<size_t>(kind)];
    const bool faults =
        kind == schema::UnifiedMemoryKind::kCpuFaults || kind == schema::UnifiedMemoryKind::kGpuFaults;
    table.rows.push_back({described.name, described.label, sum.events, faults ? sum.amount : Value(),
                          described.counts_bytes ? sum.amount : Value(), sum.time});
  }
  return table;
}

Table growth_table(const Run& run) {
  Table table{.key = "growth",
              .sentence = "Memory that keeps growing:",
              .columns = space_columns(run.trace, {{"bytes_per_step", "a step", Unit::kBytes},
                                                   {"bytes_per_second", "rate", Unit::kBytesPerSecond},
                                                   {"bytes", "grew by", Unit::kBytes},
                                                   {"start_ns", "from", Unit::kInstant, true},
                                                   {"end_ns", "until", Unit::kInstant, true},
                                                   {"full_within_ns", ""},
                                                   {"ran_out", ""}})};
  for (const Growth& growth : find_growth(run)) {
    table.rows.push_back({run.trace.processes[growth.process].info.pid, growth.gauge.name(),
                          growth.steps > 0 ? Value(std::round(growth.bytes_per_step)) : Value(),
                          std::round(growth.bytes_per_second), growth.bytes, growth.time.start,
                          growth.time.end, growth.time_left, growth.ran_out});
  }
  return table;
}

void note_missing_faults(Report& report, const Trace& trace) {
  for (const Process& process : trace.processes) {
    if (!process.unified_memory.empty()) return;
  }
  const auto manages = [](const CallName& call) { return call.name.find("Managed") != std::string::npos; };
  if (std::none_of(trace.call_names.begin(), trace.call_names.end(), manages)) return;
  report.warnings.emplace_back(
      "The program uses managed memory, but the trace holds no page faults or migrations. " +
      std::string(schema::how_to_record(schema::UnifiedMemory::kTable)));
}

}  // namespace

Value memory_kind_name(MemoryKind kind) {
  constexpr const char* kNames[] = {"",      "pageable", "pinned",        "device",
                                    "array", "managed",  "device_static", "managed_static"};
  return known(std::string(kNames[static_cast<size_t>(kind)]));
}

Report memory_report(const Run& run, bool whole_stacks) {
  const Trace& trace = run.trace;
  const Places& places = run.places();
  Routes routes = gather_routes(trace, places);
  Report report = start_report(trace);
  const auto was_paused = [](const Process& process) {
    return !process.captures.empty() && !process.allocations.empty();
  };
  if (std::ranges::any_of(trace.processes, was_paused))
    report.warnings.emplace_back(
        "Only what was allocated and freed while recording is known, so the true amounts in use differ.");
  PlaceRows place_rows(trace, "operation", "time");
  add_copies(report, trace, routes, place_rows);
  report.add(sizes_table(trace, routes));
  report.add(growth_table(run));
  add_tensor_tables(report, places);
  add_allocation_tables(report, places, place_rows);
  report.add(unified_memory_table(trace));
  note_missing_faults(report, trace);
  place_rows.add_to(report, "Where the program copies and allocates:", whole_stacks);
  return report;
}

}  // namespace gpuinject::analyze
