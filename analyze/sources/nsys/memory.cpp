// Allocations, pools and page faults, which exports hold where those options were on.
#include "analyze/sources/nsys/export.h"

namespace gpuinject::analyze::nsys {
namespace {

void import_allocations(Export& source) {
  constexpr int64_t kDeallocation = 1;
  source.tables.scan(
      "CUDA_GPU_MEMORY_USAGE_EVENTS",
      {"globalPid", "start", "correlationId", "memoryOperationType", "memKind", "deviceId", "address",
       "bytes", "localMemoryPoolAddress"},
      [&](Row row) {
        source.writer.add(schema::Allocation{.process = source.process(pid_of(row.integer())).id,
                                             .time_ns = row.integer(),
                                             .correlation_id = positive_or_unknown(row.integer()),
                                             .is_free = row.integer() == kDeallocation,
                                             .memory_kind = memory_kind_of(row.integer()),
                                             .device = id_or_unknown(row.integer()),
                                             .address = row.integer(),
                                             .bytes = row.integer(),
                                             .pool_address = positive_or_unknown(row.integer())});
      });
}

std::string_view pool_operation(int64_t number) {
  constexpr std::string_view kNames[] = {"unknown", "created", "destroyed", "trimmed"};
  return kNames[number > 0 && number < std::ssize(kNames) ? number : 0];
}

void import_pools(Export& source) {
  source.tables.scan(
      "CUDA_GPU_MEMORY_POOL_EVENTS",
      {"globalPid", "start", "correlationId", "operationType", "deviceId", "address", "localMemoryPoolSize",
       "localMemoryPoolUtilizedSize", "localMemoryPoolReleaseThreshold"},
      [&](Row row) {
        source.writer.add(schema::PoolEvent{.process = source.process(pid_of(row.integer())).id,
                                            .time_ns = row.integer(),
                                            .correlation_id = positive_or_unknown(row.integer()),
                                            .operation = pool_operation(row.integer()),
                                            .device = id_or_unknown(row.integer()),
                                            .address = row.integer(),
                                            .bytes = row.integer(),
                                            .used_bytes = row.integer(),
                                            .release_threshold_bytes = row.integer()});
      });
}

// A fault on the CPU is one instant and one fault; a row for the GPU stands for many.
void import_faults(Export& source, const std::string& table, schema::UnifiedMemoryKind kind) {
  source.tables.scan(
      table, {"globalPid", "start", "end|start", "deviceId", "address", "numberOfPageFaults"}, [&](Row row) {
        source.writer.add(schema::UnifiedMemory{.process = source.process(pid_of(row.integer())).id,
                                                .start_ns = row.integer(),
                                                .end_ns = row.integer(),
                                                .kind = kind,
                                                .device = id_or_unknown(row.integer()),
                                                .address = row.integer(),
                                                .amount = std::max<int64_t>(row.integer(), 1)});
      });
}

}  // namespace

void import_memory(Export& source) {
  import_allocations(source);
  import_pools(source);
  import_faults(source, "CUDA_UM_CPU_PAGE_FAULT_EVENTS", schema::UnifiedMemoryKind::kCpuFaults);
  import_faults(source, "CUDA_UM_GPU_PAGE_FAULT_EVENTS", schema::UnifiedMemoryKind::kGpuFaults);
}

}  // namespace gpuinject::analyze::nsys
