// Kernels, copies, memsets, whole graphs, waits and event records.
#include "analyze/sources/nsys/export.h"

namespace gpuinject::analyze::nsys {
namespace {

using schema::kUnknown;

// The columns of a Placement, in its order.
#define PLACEMENT_COLUMNS "start", "end", "correlationId", "globalPid", "deviceId", "contextId", "streamId"
#define WORK_COLUMNS PLACEMENT_COLUMNS, "graphId", "graphNodeId"

struct Placement {
  explicit Placement(Row& row)
      : start_ns(row.integer()),
        end_ns(row.integer()),
        correlation_id(row.integer()),
        pid(pid_of(row.integer())),
        device(id_or_unknown(row.integer())),
        context(id_or_unknown(row.integer())),
        stream(id_or_unknown(row.integer())) {}

  int64_t start_ns, end_ns, correlation_id, pid, device, context, stream;
};

// Takes graphId and graphNodeId from the row.
schema::GpuWork make_work(Export& source, const Placement& place, Row& row) {
  ImportedProcess& process = source.process(place.pid);
  // Work is always on some stream of some device, even where the export does not say which.
  schema::GpuWork work{source.streams.stream(process.id, place.device == kUnknown ? 0 : place.device,
                                             place.context, place.stream == kUnknown ? 0 : place.stream),
                       place.start_ns, place.end_ns, place.correlation_id};
  const int64_t graph = row.integer();
  set_graph(work, graph, row.integer());
  drop_missing_times(work);
  process.cover(work.start_ns, work.end_ns);
  return work;
}

schema::GpuWork read_work(Export& source, Row& row) { return make_work(source, Placement(row), row); }

class KernelNames {
 public:
  explicit KernelNames(Export& source) : source_(source) {}

  // Takes the demangled, the mangled and the short name from the row.
  schema::KernelNameId read(Row& row) {
    if (row.next_is_text()) return intern(row);
    Row names = row;
    const auto [entry, is_new] = ids_.try_emplace({row.integer(), row.integer(), row.integer()});
    if (is_new) entry->second = intern(names);
    return entry->second;
  }

 private:
  schema::KernelNameId intern(Row& row) {
    const std::array names{source_.text(row), source_.text(row), source_.text(row)};
    for (const std::string_view name : names) {
      if (!name.empty()) return source_.writer.catalog().kernel_name(name, names[1]);
    }
    return source_.writer.catalog().kernel_name("unknown kernel");
  }

  Export& source_;
  schema::IntegersMap<3, schema::KernelNameId> ids_;
};

void import_kernels(Export& source) {
  KernelNames names(source);
  source.tables.scan(
      "CUPTI_ACTIVITY_KIND_KERNEL",
      {WORK_COLUMNS, "demangledName|name", "mangledName", "shortName", "gridX", "gridY", "gridZ", "blockX",
       "blockY", "blockZ", "clusterX", "clusterY", "clusterZ", "registersPerThread", "staticSharedMemory",
       "dynamicSharedMemory", "localMemoryPerThread"},
      [&](Row row) {
        const Placement place(row);
        const schema::GpuWork work = make_work(source, place, row);
        const auto cluster = [&] { return positive_or_unknown(row.integer()); };
        const schema::LaunchConfig config{names.read(row), row.integer(), row.integer(), row.integer(),
                                          row.integer(),   row.integer(), row.integer(), cluster(),
                                          cluster(),       cluster(),     row.integer(), row.integer(),
                                          row.integer(),   row.integer()};
        const schema::Kernel kernel{work, source.writer.catalog().config(config)};
        source.process(place.pid).note(kernel);
        source.writer.add(kernel);
      });
}

// Beyond CUPTI's directions, copyKind numbers the migrations of managed memory.
constexpr int64_t kFirstMigration = 11;
constexpr schema::UnifiedMemoryKind kMigrations[] = {schema::UnifiedMemoryKind::kBytesToDevice,
                                                     schema::UnifiedMemoryKind::kBytesToHost,
                                                     schema::UnifiedMemoryKind::kBytesBetweenDevices};

void add_copy(Export& source, Row row) {
  const int64_t kind = row.integer();
  const int64_t bytes = row.integer();
  const int64_t address = row.integer();
  const Placement place(row);
  if (kind >= kFirstMigration && kind < kFirstMigration + std::ssize(kMigrations)) {
    return source.writer.add(schema::UnifiedMemory{source.process(place.pid).id, place.start_ns, place.end_ns,
                                                   kMigrations[kind - kFirstMigration], place.device, address,
                                                   bytes});
  }
  source.writer.add(schema::Memcpy{
      .work = make_work(source, place, row),
      .bytes = bytes,
      .direction = static_cast<schema::CopyDirection>(kind > 0 && kind < kFirstMigration ? kind : 0),
      .src_kind = memory_kind_of(row.integer()),
      .dst_kind = memory_kind_of(row.integer()),
      .src_device = id_or_unknown(row.integer()),
      .dst_device = id_or_unknown(row.integer())});
}

// Some versions number syncType against their own list of names, so what the row refers to decides.
schema::SyncKind sync_kind(bool has_stream, bool has_event) {
  if (has_event) return has_stream ? schema::SyncKind::kStreamWaitEvent : schema::SyncKind::kEvent;
  return has_stream ? schema::SyncKind::kStream : schema::SyncKind::kContext;
}

// These rows can say device 0 for a context on another device, so their device counts only without a context.
schema::StreamId stream_of_wait(Export& source, const Placement& place) {
  return source.streams.stream(source.process(place.pid).id,
                               place.context == kUnknown ? place.device : kUnknown, place.context,
                               place.stream);
}

}  // namespace

void import_gpu_work(Export& source) {
  import_kernels(source);
  source.tables.scan("CUPTI_ACTIVITY_KIND_MEMCPY",
                     {"copyKind", "bytes", "virtualAddress", WORK_COLUMNS, "srcKind", "dstKind",
                      "srcDeviceId", "dstDeviceId"},
                     [&](Row row) { add_copy(source, row); });
  source.tables.scan("CUPTI_ACTIVITY_KIND_MEMSET", {WORK_COLUMNS, "bytes", "memKind", "value"}, [&](Row row) {
    source.writer.add(
        schema::Memset{read_work(source, row), row.integer(), memory_kind_of(row.integer()), row.integer()});
  });
  source.tables.scan("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", {WORK_COLUMNS},
                     [&](Row row) { source.writer.add(schema::GraphRun{read_work(source, row)}); });
}

void import_synchronization(Export& source) {
  const std::string table = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION";
  const bool says_what_for =
      source.tables.has_column(table, "eventId") && source.tables.has_column(table, "streamId");
  source.tables.scan(table, {PLACEMENT_COLUMNS, "eventId", "eventSyncId", "syncType"}, [&](Row row) {
    const Placement place(row);
    schema::Sync sync{stream_of_wait(source, place), place.start_ns, place.end_ns, place.correlation_id};
    sync.event = positive_or_unknown(id_or_unknown(row.integer()));
    sync.event_sync_id = positive_or_unknown(id_or_unknown(row.integer()));
    const int64_t type = row.integer();
    if (says_what_for) {
      sync.kind = sync_kind(place.stream != kUnknown, sync.event != kUnknown);
    } else if (type > 0 && type <= static_cast<int64_t>(schema::SyncKind::kContext)) {
      sync.kind = static_cast<schema::SyncKind>(type);
    }
    source.process(place.pid).cover(sync.start_ns, sync.end_ns);
    source.writer.add(sync);
  });
  source.tables.scan(
      "CUPTI_ACTIVITY_KIND_CUDA_EVENT", {PLACEMENT_COLUMNS, "eventId", "eventSyncId"}, [&](Row row) {
        const Placement place(row);
        source.writer.add(schema::EventRecord{stream_of_wait(source, place), place.correlation_id,
                                              id_or_unknown(row.integer()),
                                              positive_or_unknown(id_or_unknown(row.integer()))});
      });
}

}  // namespace gpuinject::analyze::nsys
