#include "analyze/model/reading/record_reader.h"

#include <cmath>
#include <map>

#include "analyze/model/reading/graph_estimates.h"
#include "analyze/model/reading/queries.h"
#include "analyze/model/reading/row_visitor.h"
#include "schema/call_run.h"

namespace gpuinject::analyze {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 58;

template <class Enum>
Enum enum_up_to(Enum last, int64_t value) {
  return value >= 0 && value <= static_cast<int64_t>(last) ? static_cast<Enum>(value) : Enum{};
}

MemoryKind memory_kind(int64_t value) { return enum_up_to(MemoryKind::kManagedStatic, value); }

class RecordReader {
 public:
  RecordReader(schema::Database& database, const FileCatalog& catalog, Trace& trace, Progress& progress)
      : database_(database), catalog_(catalog), trace_(trace), progress_(progress) {}

  void read_ranges() {
    visit("ranges", [&](VisitedRow row) {
      const FileCatalog::Label& label = catalog_.labels[row[0]];
      const Interval times = interval(row);
      if (times.start == kUnknown) return;
      process(label.thread)
          .threads[label.thread.index]
          .ranges.push_back({times.start, times.end == kUnknown ? kForever : times.end, label.name});
    });
  }

  void read_calls() {
    visit("calls", [&](VisitedRow row) {
      const InProcess site = catalog_.sites[row[0]];
      const Interval times = interval(row);
      if (times.end != kUnknown) process(site).calls.push_back({times.start, times.end, row[3], site.index});
    });
    visit("call_runs", [&](VisitedRow row) {
      const InProcess site = catalog_.sites[row[0]];
      const Interval times = interval(row);
      if (times.end == kUnknown) return;
      Process& owner = process(site);
      const std::span<const uint8_t> bytes = row.blob(4);
      const auto count = static_cast<uint32_t>(bytes.size() / schema::PackedCall::kBytes);
      owner.packed_runs.push_back({times.start, row[3], owner.packed_bytes.size(), site.index, count});
      owner.packed_bytes.append(bytes.data(), bytes.data() + bytes.size());
      if (owner.sites[site.index].kind == CallKind::kPoll) {
        owner.calls.push_back({times.start, times.end, row[3], site.index, kNone, kNone, count});
      }
    });
  }

  void read_operations() {
    visit("kernels", [&](VisitedRow row) {
      const Index config = catalog_.configs[row[6]];
      add_operation(row,
                    {.config = config, .name = trace_.configs[config].name, .kind = OperationKind::kKernel});
    });
    visit("copies", [&](VisitedRow row) {
      const CopyDirection direction = enum_up_to(CopyDirection::kPtoP, row[7]);
      add_operation(row, {.bytes = std::clamp<int64_t>(row[6], 0, kMostBytes),
                          .name = copy_name(direction),
                          .kind = OperationKind::kCopy,
                          .direction = direction,
                          .src_kind = memory_kind(row[8]),
                          .dst_kind = memory_kind(row[9])});
    });
    visit("memsets", [&](VisitedRow row) {
      add_operation(row, {.bytes = std::clamp<int64_t>(row[6], 0, kMostBytes),
                          .name = memset_name(),
                          .kind = OperationKind::kMemset,
                          .dst_kind = memory_kind(row[7])});
    });
    bool has_whole_graphs = false;
    visit("graph_runs", [&](VisitedRow row) {
      add_operation(row, {.name = graph_name(), .kind = OperationKind::kGraph});
      has_whole_graphs = true;
    });
    if (!has_whole_graphs) return;
    std::map<Index, std::vector<GraphLaunch>> launches;
    visit("graph_launches", [&](VisitedRow row) {
      launches[catalog_.processes[row[0]]].push_back({row[1], row[2], row[3] != 0});
    });
    for (auto& [index, own] : launches) estimate_graph_nodes(trace_.processes[index], std::move(own));
  }

  void read_syncs(std::vector<BigVector<LooseSync>>& syncs) {
    visit("syncs", [&](VisitedRow row) {
      const InProcess stream = catalog_.streams[row[0]];
      const Interval times = interval(row);
      syncs[stream.process].push_back(
          {times.start,
           times.end,
           row[3],
           {kNone, stream.index, row[5], row[6], enum_up_to(schema::SyncKind::kContext, row[4])}});
    });
    visit("host_functions", [&](VisitedRow row) {
      const InProcess stream = catalog_.streams[row[0]];
      const Interval times = interval(row);
      if (times.end != kUnknown)
        process(stream).host_functions.push_back({times.start, times.end, row[3], stream.index});
    });
    visit("event_records", [&](VisitedRow row) {
      const InProcess stream = catalog_.streams[row[0]];
      syncs[stream.process].push_back(
          {.correlation_id = row[1], .target = {kNone, stream.index, row[2], row[3], {}, true}});
    });
  }

  void read_memory() {
    visit("allocations", [&](VisitedRow row) {
      trace_.processes[catalog_.processes[row[0]]].allocations.push_back(
          {catalog_.time(row[1]), row[2], row[3], std::max<int64_t>(row[4], 0), kNone,
           static_cast<int32_t>(std::max<int64_t>(row[5], -1)), memory_kind(row[6]), row[7] > 0,
           row[8] != kUnknown && row[8] != 0});
    });
    visit("tensors", [&](VisitedRow row) {
      const Time time = catalog_.time(row[1]);
      if (time == kUnknown) return;
      trace_.processes[catalog_.processes[row[0]]].tensors.push_back(
          {time, row[2], row[3], row[4], row[5], catalog_.origin(row[6]), static_cast<int32_t>(row[7])});
    });
    visit("unified_memory", [&](VisitedRow row) {
      const Interval times = interval(row);
      if (times.end == kUnknown) return;
      trace_.processes[catalog_.processes[row[0]]].unified_memory.push_back(
          {times.start, times.end, row[3],
           enum_up_to(schema::UnifiedMemoryKind::kBytesBetweenDevices, row[4])});
    });
  }

  void read_thread_details() {
    visit("overheads", [&](VisitedRow row) {
      const InProcess thread = catalog_.threads[row[0]];
      const Interval times = interval(row);
      if (times.end == kUnknown) return;
      process(thread).overheads.push_back({times.start, times.end, thread.index,
                                           enum_up_to(schema::OverheadKind::kCommandBufferFull, row[3])});
    });
    visit("stack_samples", [&](VisitedRow row) {
      const auto weight = static_cast<uint32_t>(std::clamp<int64_t>(row[3], 0, UINT32_MAX));
      process(catalog_.threads[row[0]]).stack_samples.push_back({row[1], catalog_.stacks[row[2]], weight});
    });
    visit("call_origins", [&](VisitedRow row) {
      trace_.processes[catalog_.processes[row[0]]].call_origins.push_back({row[1], catalog_.origins[row[2]]});
    });
    visit("host_samples", [&](VisitedRow row) {
      const InProcess thread = catalog_.threads[row[0]];
      process(thread).host_samples.push_back(
          {catalog_.time(row[1]), row[3], thread.index, catalog_.stacks[row[2]]});
    });
    visit("thread_states", [&](VisitedRow row) {
      const InProcess thread = catalog_.threads[row[0]];
      const InProcess holder = row[4] == kUnknown ? InProcess{kNone, kNone} : catalog_.threads[row[4]];
      process(thread).thread_states.push_back({catalog_.time(row[1]), row[2], thread.index,
                                               holder.process == thread.process ? holder.index : kNone,
                                               enum_up_to(schema::HostState::kChild, row[3])});
    });
    visit("core_waits", [&](VisitedRow row) {
      const InProcess thread = catalog_.threads[row[0]];
      const Interval times = interval(row);
      if (times.end == kUnknown) return;
      process(thread).core_waits.push_back(
          {times, std::clamp<Time>(row[3], 0, times.length()), thread.index, row[4], row[5], row[6]});
    });
  }

  void read_hardware() {
    visit("counter_samples", [&](VisitedRow row) {
      CounterSample sample{interval(row), row[3]};
      for (int unit = 0; unit < schema::kGpuUnits; ++unit) {
        const int64_t per_mille = row[4 + unit];
        sample.shares[unit] = per_mille == kUnknown ? NAN : static_cast<float>(per_mille) / 1000;
      }
      if (sample.time.end != kUnknown)
        trace_.processes[catalog_.processes[row[0]]].counter_samples.push_back(sample);
    });
    visit("gpu_states", [&](VisitedRow row) {
      const Time time = catalog_.time(row[2]);
      if (time == kUnknown) return;
      trace_.processes[catalog_.processes[row[0]]].gpu_states.push_back(
          {{}, row[1], time, row[3], row[4], row[5], row[6], row[7], row[8], row[9], row[10]});
    });
  }

 private:
  template <class Visit>
  void visit(std::string_view query, Visit visit_row) {
    visit_rows(database_, named_query("records.sql", query), progress_, visit_row);
  }

  Process& process(InProcess entry) { return trace_.processes[entry.process]; }

  // From a start and a duration in columns 1 and 2. Either end may be kUnknown.
  Interval interval(VisitedRow row) const {
    const Time start = catalog_.time(row[1]);
    const Time duration = row[2];
    return {start,
            start == kUnknown || duration < 0 || duration >= kForever - start ? kUnknown : start + duration};
  }

  void add_operation(VisitedRow row, const Operation& of_kind) {
    const InProcess stream = catalog_.streams[row[0]];
    const Interval times = interval(row);
    BigVector<Operation>& operations =
        times.end == kUnknown ? process(stream).untimed : process(stream).operations;
    operations.push_back(of_kind);
    Operation& operation = operations.back();
    operation.start = operation.issued = times.start;
    operation.end = times.end;
    operation.correlation_id = row[3];
    operation.stream = stream.index;
    operation.in_graph = row[5] >= 0;
    if (operation.in_graph) {
      const auto node = catalog_.nodes.find({stream.process, row[4], row[5]});
      if (node != catalog_.nodes.end()) operation.origin = node->second;
    }
  }

  schema::Database& database_;
  const FileCatalog& catalog_;
  Trace& trace_;
  Progress& progress_;
};

}  // namespace

void read_records(RecordPart part, schema::Database& database, const FileCatalog& catalog, Trace& trace,
                  std::vector<BigVector<LooseSync>>& loose_syncs, Progress& progress) {
  RecordReader reader(database, catalog, trace, progress);
  switch (part) {
    case RecordPart::kRanges:
      return reader.read_ranges();
    case RecordPart::kCalls:
      return reader.read_calls();
    case RecordPart::kOperations:
      return reader.read_operations();
    case RecordPart::kRest:
      reader.read_syncs(loose_syncs);
      reader.read_memory();
      reader.read_hardware();
      return reader.read_thread_details();
  }
}

}  // namespace gpuinject::analyze
