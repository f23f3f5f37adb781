// `record kind=NAME field=value ...` builds a record of the newest struct from its fields, which default to
// zero. A time such as +100 is that many nanoseconds after the first record; `tid` is this thread. The kind
// may be a number.
#include <unistd.h>

#include <cstring>
#include <type_traits>
#include <vector>

#include "inject/cupti/newer_records.h"
#include "tests/standin/app.h"
#include "tests/standin/driver.h"

namespace standin {
namespace {

using CUpti_ActivityHostLaunch = gpuinject::inject::HostLaunchRecord;
using CUpti_ActivityGraphHostNode = gpuinject::inject::GraphHostNodeRecord;
#define CUPTI_ACTIVITY_KIND_HOST_LAUNCH gpuinject::inject::kHostLaunchKind
#define CUPTI_ACTIVITY_KIND_GRAPH_HOST_NODE gpuinject::inject::kGraphHostNodeKind

struct Field {
  const char* name;
  size_t offset;
  size_t size;
  bool is_text;
};

struct Layout {
  const char* name;
  CUpti_ActivityKind kind;
  size_t size;
  std::vector<Field> fields;
};

#define F(field)                                                                                      \
  Field {                                                                                             \
#field, offsetof(Record, field), sizeof(Record::field), std::is_same_v < decltype(Record::field), \
        const char*>                                                                                  \
  }
#define LAYOUT(kind, type, ...)                                                      \
  [] {                                                                               \
    using Record = CUpti_Activity##type;                                             \
    return Layout{#kind, CUPTI_ACTIVITY_KIND_##kind, sizeof(Record), {__VA_ARGS__}}; \
  }()
#define WORK F(start), F(end), F(deviceId), F(contextId), F(streamId), F(correlationId), F(graphId)
#define OBJECT F(objectKind), F(objectId.pt.threadId), F(objectId.dcs.contextId), F(objectId.dcs.streamId)

// clang-format off
std::vector<Layout> layouts() {
  return {
    LAYOUT(CONCURRENT_KERNEL, Kernel10, WORK, F(name), F(gridX), F(gridY), F(gridZ), F(blockX), F(blockY), F(blockZ),
           F(clusterX), F(clusterY), F(clusterZ), F(registersPerThread), F(staticSharedMemory),
           F(dynamicSharedMemory), F(localMemoryPerThread), F(graphNodeId)),
    LAYOUT(MEMCPY, Memcpy6, WORK, F(bytes), F(copyKind), F(srcKind), F(dstKind), F(copyCount)),
    LAYOUT(MEMCPY2, MemcpyPtoP4, WORK, F(bytes), F(srcKind), F(dstKind), F(srcDeviceId), F(dstDeviceId)),
    LAYOUT(MEMSET, Memset4, WORK, F(bytes), F(value), F(memoryKind)),
    LAYOUT(GRAPH_TRACE, GraphTrace2, WORK),
    LAYOUT(DEVICE_GRAPH_TRACE, DeviceGraphTrace, F(start), F(end), F(contextId), F(streamId), F(graphId)),
    LAYOUT(MEM_DECOMPRESS, MemDecompress, F(start), F(end), F(contextId), F(streamId), F(sourceBytes)),
    LAYOUT(HOST_LAUNCH, HostLaunch, F(start), F(end), F(contextId), F(streamId), F(correlationId)),
    LAYOUT(GRAPH_HOST_NODE, GraphHostNode, WORK),
    LAYOUT(RUNTIME, API, F(cbid), F(start), F(end), F(threadId), F(correlationId), F(returnValue)),
    LAYOUT(SYNCHRONIZATION, Synchronization2, F(type), F(start), F(end), F(correlationId), F(contextId), F(streamId),
           F(cudaEventId), F(cudaEventSyncId)),
    LAYOUT(CUDA_EVENT, CudaEvent2, F(correlationId), F(contextId), F(streamId), F(eventId), F(cudaEventSyncId)),
    LAYOUT(MEMORY2, Memory4, F(memoryOperationType), F(memoryKind), F(correlationId), F(address), F(bytes),
           F(timestamp), F(deviceId), F(memoryPoolConfig.memoryPoolType), F(memoryPoolConfig.address)),
    LAYOUT(MEMORY_POOL, MemoryPool3, F(memoryPoolOperationType), F(correlationId), F(deviceId), F(address), F(size),
           F(releaseThreshold), F(timestamp), F(utilizedSize)),
    LAYOUT(UNIFIED_MEMORY_COUNTER, UnifiedMemoryCounter3, F(counterKind), F(value), F(start), F(end), F(address),
           F(srcId), F(dstId)),
    LAYOUT(OVERHEAD, Overhead3, OBJECT, F(overheadKind), F(start), F(end), F(correlationId)),
    LAYOUT(JIT, Jit2, F(jitEntryType), F(jitOperationType), F(start), F(end), F(correlationId), F(cacheSize),
           F(cachePath), F(threadId)),
    LAYOUT(DEVICE, Device5, F(id), F(isCudaVisible), F(uuid), F(numMultiprocessors), F(globalMemorySize)),
    LAYOUT(CONTEXT, Context3, F(contextId), F(deviceId), F(nullStreamId), F(isGreenContext), F(numMultiprocessors)),
    LAYOUT(STREAM, Stream, F(contextId), F(streamId), F(priority), F(flag)),
    LAYOUT(NAME, Name, OBJECT, F(name)),
    LAYOUT(MARKER, Marker2, OBJECT, F(flags), F(timestamp), F(id), F(name), F(domain)),
    LAYOUT(MARKER_DATA, MarkerData2, F(flags), F(id), F(payloadKind), F(payload), F(color), F(category)),
  };
}
// clang-format on

uint64_t value_of(const Field& field, const std::string& text) {
  static const uint64_t first_record_time = now();
  if (field.is_text) return reinterpret_cast<uintptr_t>(keep(text));
  if (text == "tid") return gettid();
  return std::strtoull(text.c_str(), nullptr, 0) + (text.starts_with('+') ? first_record_time : 0);
}

}  // namespace

void build_record(const Arguments& arguments) {
  create_context();
  constexpr size_t kSizeOfUnknownKind = 64;
  Layout layout{"", static_cast<CUpti_ActivityKind>(arguments.number("kind")), kSizeOfUnknownKind};
  for (const Layout& known : layouts()) {
    if (arguments.text("kind") == known.name) layout = known;
  }
  std::vector<uint8_t> record(layout.size);
  std::memcpy(record.data(), &layout.kind, sizeof(layout.kind));
  size_t used_arguments = arguments.has("count") ? 2 : 1;
  for (const Field& field : layout.fields) {
    if (!arguments.has(field.name)) continue;
    const uint64_t value = value_of(field, arguments.text(field.name));
    std::memcpy(&record[field.offset], &value, std::min(field.size, sizeof(value)));
    ++used_arguments;
  }
  if (used_arguments != arguments.values.size()) fail("a field is not in " + arguments.text("kind"));
  if (tool() != nullptr && (layout.kind == CUPTI_ACTIVITY_KIND_RUNTIME || is_wait_kind(layout.kind) ||
                            tool()->wants(layout.kind))) {
    tool()->add_record(record.data(), record.size());
  }
}

}  // namespace standin
