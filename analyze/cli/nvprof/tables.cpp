#include "analyze/cli/nvprof/tables.h"

#include <fmt/core.h>

#include <map>

#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"
#include "analyze/cli/nvprof/layout.h"
#include "analyze/model/totals.h"
#include "analyze/reports/event_list.h"
#include "analyze/reports/table_parts.h"

namespace gpuinject::analyze::nvprof {
namespace {

struct Section {
  std::string type;
  std::vector<std::pair<std::string, Totals>> rows;
};

Value memory_type(MemoryKind kind) {
  constexpr const char* kNames[] = {"",      "Pageable", "Pinned",        "Device",
                                    "Array", "Managed",  "Device Static", "Managed Static"};
  return known(std::string(kNames[static_cast<size_t>(kind)]));
}

class Printer {
 public:
  Printer(const Trace& trace, const Flags& flags, const TextSink& sink)
      : trace_(trace), process_(trace.processes.at(0)), flags_(flags), sink_(sink) {}

  void print() const {
    if (flags_.gpu_summary || flags_.api_summary) print_summaries();
    if (flags_.gpu_trace && flags_.traces_gpu) print_gpu_trace();
    if (flags_.api_trace) print_api_trace();
  }

 private:
  std::string name_of(Index index) const {
    const OperationName& name = trace_.operation_names[index];
    if (name.kind != OperationKind::kKernel) return fmt::format("[CUDA {}]", name.name);
    return flags_.demangle || name.mangled_name.empty() ? name.name : name.mangled_name;
  }

  std::string device_name(const Stream& stream) const {
    const std::string& name = trace_.gpus[stream.gpu].properties.name;
    return fmt::format("{} ({})", name.empty() ? "GPU" : name, stream.device);
  }

  bool reports(const CallName& call) const {
    return flags_.apis == "all" || flags_.apis == (call.name.starts_with("cuda") ? "runtime" : "driver");
  }

  // By the name of the GPU, or all under no name.
  std::map<std::string, Section> gpu_sections() const {
    std::map<int64_t, std::map<Index, Totals>> totals;
    for (const Operation& operation : process_.operations)
      totals[flags_.per_gpu ? process_.streams[operation.stream].device : 0][operation.name].add(
          operation.duration());
    std::map<std::string, Section> sections;
    for (const Stream& stream : process_.streams) {
      const auto device = totals.extract(flags_.per_gpu ? stream.device : 0);
      if (device.empty()) continue;
      Section& section = sections[flags_.per_gpu ? device_name(stream) : ""];
      section.type = "GPU activities";
      for (const auto& [name, sum] : device.mapped()) section.rows.emplace_back(name_of(name), sum);
      std::stable_sort(section.rows.begin(), section.rows.end(), [](const auto& left, const auto& right) {
        return left.second.total > right.second.total;
      });
    }
    return sections;
  }

  Section api_section() const {
    Section section{"API calls"};
    for (const Totals& totals : call_totals(trace_)) {
      const CallName& call = trace_.call_names[totals.name];
      if (reports(call)) section.rows.emplace_back(call.name, totals);
    }
    return section;
  }

  void print_summaries() const {
    const bool with_gpu = flags_.gpu_summary && flags_.traces_gpu;
    const Section calls = flags_.api_summary ? api_section() : Section();
    std::vector<Section> sections;
    if (with_gpu && process_.operations.empty()) sink_("No kernels were profiled.\n");
    for (const auto& [device, section] : with_gpu ? gpu_sections() : std::map<std::string, Section>()) {
      if (!flags_.per_gpu) {
        sections.push_back(section);
        continue;
      }
      sink_(fmt::format("\n=={}== Device \"{}\"\n", process_.info.pid, terminal_text(device, false)));
      print_summary({section});
    }
    if (!calls.rows.empty()) sections.push_back(calls);
    if (!sections.empty()) print_summary(sections);
    if (flags_.api_summary && calls.rows.empty()) sink_("No API activities were profiled.\n");
  }

  void print_summary(const std::vector<Section>& sections) const {
    Time total = 0;
    Time longest = 0;
    for (const Section& section : sections) {
      for (const auto& row : section.rows) {
        total = std::max(total, row.second.total);
        longest = std::max(longest, row.second.max);
      }
    }
    const Layout layout({{"Type", 16},
                         {"Time(%)", 9, Kind::kPercent},
                         {"Time", 10, Kind::kTime, total},
                         {"Calls", 10, Kind::kInteger},
                         {"Avg", 10, Kind::kTime, longest},
                         {"Min", 10, Kind::kTime, longest},
                         {"Max", 10, Kind::kTime, longest},
                         {"Name"}},
                        flags_, sink_);
    layout.print_head();
    for (const Section& section : sections) {
      Time whole = 0;
      for (const auto& row : section.rows) whole += row.second.total;
      std::string first = section.type + ":";
      for (const auto& [name, totals] : section.rows) {
        layout.print({flags_.csv ? section.type : std::exchange(first, ""),
                      share_of(totals.total, whole) * 100, totals.total, totals.count, totals.mean(),
                      totals.min, totals.max, name});
      }
    }
  }

  std::vector<Field> gpu_trace_fields() const {
    Time longest = 0;
    for (const Operation& operation : process_.operations) longest = std::max(longest, operation.duration());
    std::vector<Field> fields = {{"Start", 8, Kind::kTime, process_.span.end},
                                 {"Duration", 10, Kind::kTime, longest}};
    if (flags_.csv) {
      for (const char* title :
           {"Grid X", "Grid Y", "Grid Z", "Block X", "Block Y", "Block Z", "Registers Per Thread"})
        fields.push_back({title, 0, Kind::kInteger});
    } else {
      fields.insert(fields.end(), {{"Grid Size", 21}, {"Block Size", 16}, {"Regs*", 10, Kind::kInteger}});
    }
    fields.insert(fields.end(), {{flags_.csv ? "Static SMem" : "SSMem*", 10, Kind::kSmallSize},
                                 {flags_.csv ? "Dynamic SMem" : "DSMem*", 10, Kind::kSmallSize},
                                 {"Size", 10, Kind::kSize},
                                 {"Throughput", 12, Kind::kThroughput},
                                 {"SrcMemType", 12},
                                 {"DstMemType", 12},
                                 {"Device", 27},
                                 {"Context", 10},
                                 {"Stream", 10},
                                 {"Name"}});
    if (flags_.csv) fields.push_back({"Correlation_ID", 0, Kind::kInteger});
    return fields;
  }

  void add_shape(Row& row, int64_t x, int64_t y, int64_t z) const {
    if (flags_.csv) return append(row, {known(x), known(y), known(z)});
    row.push_back(x == kUnknown ? Value() : fmt::format("({} {} {})", x, y, z));
  }

  std::string with_id(const Operation& operation) const {
    if (!operation.is_kernel() || operation.correlation_id == kUnknown) return name_of(operation.name);
    return fmt::format("{} [{}]", name_of(operation.name), operation.correlation_id);
  }

  Row gpu_trace_row(const Operation& operation) const {
    const schema::LaunchConfig launch =
        operation.is_kernel() ? trace_.configs[operation.config].launch : schema::LaunchConfig();
    const bool moves = is_transfer(operation.kind);
    const bool sets = operation.kind == OperationKind::kMemset;
    const Stream& stream = process_.streams[operation.stream];
    Row row = {operation.start, operation.duration()};
    add_shape(row, launch.grid_x, launch.grid_y, launch.grid_z);
    add_shape(row, launch.block_x, launch.block_y, launch.block_z);
    // nvprof shows the memory that a memset writes as its source.
    append(row, {known(launch.registers), known(launch.static_shared_bytes),
                 known(launch.dynamic_shared_bytes), moves ? operation.bytes : Value(),
                 moves && operation.duration() > 0 ? share_of(operation.bytes, operation.duration()) * 1e9
                                                   : Value(),
                 memory_type(sets ? operation.dst_kind : operation.src_kind),
                 sets ? Value() : memory_type(operation.dst_kind), device_name(stream),
                 std::to_string(stream.context), stream.id == kUnknown ? Value() : std::to_string(stream.id),
                 flags_.csv ? name_of(operation.name) : with_id(operation), known(operation.correlation_id)});
    return row;
  }

  void print_gpu_trace() const {
    if (process_.operations.empty()) return sink_("No kernels were profiled.\n");
    const Layout layout(gpu_trace_fields(), flags_, sink_);
    layout.print_head();
    const EventList list = list_events(trace_, EventKinds::kGpuWork);
    for (const Event& event : list.events) {
      if (event.operation->end != kUnknown) layout.print(gpu_trace_row(*event.operation));
    }
    if (flags_.csv) return;
    sink_(
        "\nRegs: registers for each thread.\nSSMem: static shared memory for each block.\n"
        "DSMem: dynamic shared memory for each block.\nSrcMemType: the kind of memory that is read, or set.\n"
        "DstMemType: the kind of memory that is written.\n");
  }

  void print_api_trace() const {
    const EventList list = list_events(trace_, EventKinds::kCalls);
    if (list.events.empty() || flags_.apis == "none") return sink_("No API activities were profiled.\n");
    Time longest = 0;
    for (const Call& call : list.calls) longest = std::max(longest, call.duration());
    std::vector<Field> fields = {
        {"Start", 8, Kind::kTime, process_.span.end}, {"Duration", 10, Kind::kTime, longest}, {"Name"}};
    if (flags_.csv) fields.push_back({"Correlation_ID", 0, Kind::kInteger});
    const Layout layout(std::move(fields), flags_, sink_);
    layout.print_head();
    for (const Event& event : list.events) {
      const Call& call = list.calls[event.call];
      const CallName& name = trace_.name_of(process_, call);
      if (!reports(name)) continue;
      const bool launches = name.kind == CallKind::kLaunch && call.first_operation != kNone;
      layout.print(
          {call.start, call.duration(),
           launches ? fmt::format("{} ({})", name.name, with_id(process_.operations[call.first_operation]))
                    : name.name,
           known(call.correlation_id)});
    }
  }

  const Trace& trace_;
  const Process& process_;
  const Flags& flags_;
  const TextSink& sink_;
};

}  // namespace

void print_tables(const Trace& trace, const Flags& flags, const TextSink& sink) {
  Printer(trace, flags, sink).print();
}

}  // namespace gpuinject::analyze::nvprof
