// Devices and streams, their work, the waits for it, and memory.
#include <fmt/core.h>

#include "analyze/sources/nvprof/profile.h"

namespace gpuinject::analyze::nvvp {
namespace {

using schema::kUnknown;

#define NVPROF_WORK_COLUMNS                                                                                \
  "deviceId", "contextId", "streamId", "start", "end", "correlationId", "runtimeCorrelationId", "graphId", \
      "graphNodeId"

schema::GpuWork take_work(Profile& profile, Row& row) {
  const auto id = [&] { return std::max<int64_t>(id_or_unknown(row.integer()), 0); };
  const std::array ids{id(), id(), id()};
  schema::GpuWork work{profile.stream(ids[0], ids[1], ids[2]), profile.time(row), profile.time(row),
                       row.integer()};
  // Old versions give a copy the id of the driver's call too, which is not recorded inside the runtime's.
  if (const int64_t runtime_id = row.integer(); runtime_id > 0) work.correlation_id = runtime_id;
  const int64_t graph = row.integer();
  set_graph(work, graph, row.integer());
  profile.process.cover(work.start_ns, work.end_ns);
  return work;
}

schema::MemoryKind take_memory_kind(Row& row) {
  return enum_up_to<schema::MemoryKind::kManagedStatic>(row.integer());
}

std::string uuid_of(std::string_view bytes) {
  if (bytes.size() != 16 || bytes.find_first_not_of('\0') == std::string_view::npos) return "";
  std::string text = "GPU";
  for (size_t index = 0; index < bytes.size(); ++index) {
    const bool begins_group = index == 0 || (index >= 4 && index <= 10 && index % 2 == 0);
    text += fmt::format("{}{:02x}", begins_group ? "-" : "", static_cast<uint8_t>(bytes[index]));
  }
  return text;
}

void describe_gpus(Profile& profile) {
  schema::CatalogWriter& catalog = profile.writer.catalog();
  profile.scan(
      "DEVICE",
      {"id", "name", "uuid", "computeCapabilityMajor", "computeCapabilityMinor", "numMultiprocessors",
       "globalMemorySize", "globalMemoryBandwidth", "maxWarpsPerMultiprocessor", "maxBlocksPerMultiprocessor",
       "maxRegistersPerMultiprocessor", "maxSharedMemoryPerMultiprocessor"},
      [&](Row row) {
        const auto amount = [&] { return positive_or_unknown(row.integer()); };
        const auto kilobytes = [&] {
          const int64_t count = amount();
          return count > 0 && count < INT64_MAX / 1000 ? count * 1000 : kUnknown;
        };
        const schema::Device device{profile.process.id,
                                    row.integer(),
                                    std::string(profile.string(row)),
                                    uuid_of(row.text()),
                                    amount(),
                                    row.integer(),
                                    amount(),
                                    amount(),
                                    kilobytes(),
                                    amount(),
                                    amount(),
                                    amount(),
                                    amount()};
        if (device.device >= 0) catalog.add_device(device);
      });
  profile.scan("CONTEXT", {"deviceId", "contextId", "nullStreamId"}, [&](Row row) {
    const std::array ids{row.integer(), row.integer(), positive_or_unknown(row.integer())};
    const schema::StreamId stream = profile.stream(ids[0], ids[1], ids[2]);
    if (ids[2] != kUnknown) catalog.describe_stream(stream, schema::StreamKind::kLegacyDefault, kUnknown);
  });
  profile.scan("STREAM", {"contextId", "streamId", "flag", "priority"}, [&](Row row) {
    const std::array values{row.integer(), row.integer(), row.integer(), row.integer()};
    catalog.describe_stream(profile.stream(kUnknown, values[0], values[1]),
                            enum_up_to<schema::StreamKind::kLegacyDefault>(values[2] & UINT16_MAX),
                            static_cast<int32_t>(values[3]));
  });
}

void import_kernels(Profile& profile, std::string_view kind) {
  profile.scan(kind,
               {NVPROF_WORK_COLUMNS, "name", "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ",
                "registersPerThread", "staticSharedMemory", "dynamicSharedMemory", "localMemoryPerThread"},
               [&](Row row) {
                 schema::CatalogWriter& catalog = profile.writer.catalog();
                 const schema::GpuWork work = take_work(profile, row);
                 const std::string_view name = profile.string(row);
                 const schema::Kernel kernel{
                     work, catalog.config({catalog.kernel_name(name.empty() ? "unknown kernel" : name),
                                           row.integer(), row.integer(), row.integer(), row.integer(),
                                           row.integer(), row.integer(), kUnknown, kUnknown, kUnknown,
                                           row.integer(), row.integer(), row.integer(), row.integer()})};
                 profile.process.note(kernel);
                 profile.writer.add(kernel);
               });
}

void import_transfers(Profile& profile) {
  for (const std::string_view kind : {"MEMCPY", "MEMCPY2"}) {
    profile.scan(
        kind, {NVPROF_WORK_COLUMNS, "bytes", "copyKind", "srcKind", "dstKind", "srcDeviceId", "dstDeviceId"},
        [&](Row row) {
          profile.writer.add(schema::Memcpy{
              take_work(profile, row), row.integer(), enum_up_to<schema::CopyDirection::kPtoP>(row.integer()),
              take_memory_kind(row), take_memory_kind(row), row.integer(), row.integer()});
        });
  }
  profile.scan("MEMSET", {NVPROF_WORK_COLUMNS, "bytes", "memoryKind", "value"}, [&](Row row) {
    profile.writer.add(
        schema::Memset{take_work(profile, row), row.integer(), take_memory_kind(row), row.integer()});
  });
}

void import_waits(Profile& profile) {
  const auto stream = [&](Row& row) {
    const int64_t context = row.integer();
    return profile.stream(kUnknown, context, row.integer());
  };
  const auto id = [](Row& row) { return positive_or_unknown(id_or_unknown(row.integer())); };
  profile.scan(
      "SYNCHRONIZATION",
      {"contextId", "streamId", "start", "end", "correlationId", "type", "cudaEventId", "cudaEventSyncId"},
      [&](Row row) {
        profile.writer.add(schema::Sync{stream(row), profile.time(row), profile.time(row), row.integer(),
                                        enum_up_to<schema::SyncKind::kContext>(row.integer()), id(row),
                                        id(row)});
      });
  profile.scan("CUDA_EVENT", {"contextId", "streamId", "correlationId", "eventId", "cudaEventSyncId"},
               [&](Row row) {
                 profile.writer.add(schema::EventRecord{stream(row), row.integer(), id(row), id(row)});
               });
}

void import_memory(Profile& profile) {
  profile.scan("MEMORY", {"start", "memoryKind", "deviceId", "address", "bytes", "end"}, [&](Row row) {
    schema::Allocation allocation{.process = profile.process.id,
                                  .time_ns = profile.time(row),
                                  .memory_kind = take_memory_kind(row),
                                  .device = id_or_unknown(row.integer()),
                                  .address = row.integer(),
                                  .bytes = row.integer()};
    profile.writer.add(allocation);
    allocation.is_free = true;
    allocation.time_ns = profile.time(row);
    if (allocation.time_ns != kUnknown) profile.writer.add(allocation);
  });
  profile.scan("UNIFIED_MEMORY_COUNTER",
               {"counterKind", "dstId", "srcId", "start|timestamp", "end", "address", "value"}, [&](Row row) {
                 using enum schema::UnifiedMemoryKind;
                 const auto kind = enum_up_to<kBytesBetweenDevices>(row.integer());
                 const std::array devices{row.integer(), row.integer()};
                 schema::UnifiedMemory event{profile.process.id,
                                             profile.time(row),
                                             profile.time(row),
                                             kind,
                                             id_or_unknown(devices[kind == kBytesToDevice ? 0 : 1]),
                                             row.integer(),
                                             row.integer()};
                 // The value of a fault on the CPU is the address of its instruction.
                 if (kind == kCpuFaults) std::tie(event.device, event.amount) = std::pair(kUnknown, 1);
                 profile.writer.add(event);
               });
}

}  // namespace

void import_gpus(Profile& profile) {
  describe_gpus(profile);
  import_kernels(profile, "CONCURRENT_KERNEL");
  import_kernels(profile, "KERNEL");
  import_transfers(profile);
  import_waits(profile);
  import_memory(profile);
}

}  // namespace gpuinject::analyze::nvvp
