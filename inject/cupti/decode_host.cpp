// Calls, and what they do on the host.
#include <bit>
#include <cstdlib>

#include "inject/cupti/decoder.h"
#include "inject/cupti/enums.h"

namespace gpuinject::inject {
namespace {

using schema::kUnknown;
using schema::OverheadKind;

bool launches_one_kernel(std::string_view name) {
  return name == "cudaLaunchKernel" || name == "cudaLaunchKernelExC" ||
         name == "cudaLaunchCooperativeKernel" || name == "cuLaunchKernel" || name == "cuLaunchKernelEx" ||
         name == "cuLaunchCooperativeKernel";
}

std::pair<OverheadKind, std::string_view> describe(CUpti_ActivityOverheadKind kind) {
  // clang-format off
  switch (kind) {
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:         return {OverheadKind::kCompiler, "driver compiler"};
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH:      return {OverheadKind::kTracer, "buffer flush"};
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION:   return {OverheadKind::kTracer, "instrumentation"};
    case CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE:          return {OverheadKind::kTracer, "resource"};
    case CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST: return {OverheadKind::kTracer, "buffer request"};
    case CUPTI_ACTIVITY_OVERHEAD_UVM_ACTIVITY_INIT:       return {OverheadKind::kTracer, "unified memory set-up"};
    case CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING:
                                                          return {OverheadKind::kModuleLoading, "module loading"};
    case CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING:   return {OverheadKind::kFunctionLoading, "lazy loading"};
    case CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL:     return {OverheadKind::kCommandBufferFull, "queue full"};
    default:                                              return {OverheadKind::kOther, ""};
  }
  // clang-format on
}

std::string_view word_for(uint32_t value, std::initializer_list<std::string_view> words_from_one) {
  return value >= 1 && value <= words_from_one.size() ? words_from_one.begin()[value - 1] : "unknown";
}

}  // namespace

Decoder::Site Decoder::new_site(const CUpti_ActivityAPI& record) {
  const std::string name = cupti_.name_of(record);
  if (name.find("BeginCapture") != std::string::npos) recorder_.totals().captured_streams = true;
  return {writer().site(recorder_.thread(record.threadId), name, record.returnValue),
          record.returnValue == 0 && launches_one_kernel(name)};
}

void Decoder::call(const CUpti_ActivityAPI& record) {
  if (is_own(record.threadId) || !recorder_.stores(record.correlationId))
    return recorder_.follow_unstored(record.correlationId);
  const std::array key{int64_t{record.kind} << 32 | record.cbid,
                       static_cast<int64_t>(uint64_t{record.threadId} << 32 | record.returnValue)};
  RecentSite& recent =
      recent_sites_[(record.cbid + record.threadId + record.returnValue) % recent_sites_.size()];
  if (recent.key != key) {
    auto found = sites_.find(key);
    if (found == sites_.end()) found = sites_.emplace(key, new_site(record)).first;
    recent = {key, found->second};
  }
  writer().add(schema::Call{recent.site.id, time(record.start), time(record.end),
                            recorder_.correlation(record.correlationId)});
  ++recorder_.totals().calls;
  if (recent.site.is_launch) ++recorder_.totals().launches;
}

void Decoder::sync(const CUpti_ActivitySynchronization2& record) {
  const int64_t event = unless_invalid(record.cudaEventId);
  const bool has_sync_id = cupti_.version >= kCupti12_8 && event != kUnknown;
  writer().add(schema::Sync{stream_of(kUnknown, record.contextId, record.streamId), time(record.start),
                            time(record.end), recorder_.correlation(record.correlationId),
                            enum_up_to<schema::SyncKind::kContext>(record.type), event,
                            has_sync_id ? unless_invalid(record.cudaEventSyncId) : kUnknown});
}

void Decoder::event(const CUpti_ActivityCudaEvent2& record) {
  writer().add(schema::EventRecord{
      stream_of(kUnknown, record.contextId, record.streamId), recorder_.correlation(record.correlationId),
      record.eventId, cupti_.version >= kCupti12_8 ? unless_invalid(record.cudaEventSyncId) : kUnknown});
}

void Decoder::allocation(const CUpti_ActivityMemory3& record) {
  const bool from_pool = record.memoryPoolConfig.memoryPoolType != CUPTI_ACTIVITY_MEMORY_POOL_TYPE_INVALID;
  writer().add(schema::Allocation{
      Recorder::kProcess, time(record.timestamp), recorder_.correlation(record.correlationId),
      record.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
      memory_kind(record.memoryKind), unless_invalid(record.deviceId), static_cast<int64_t>(record.address),
      static_cast<int64_t>(record.bytes),
      from_pool ? static_cast<int64_t>(record.memoryPoolConfig.address) : kUnknown});
}

void Decoder::pool(const CUpti_ActivityMemoryPool2& record) {
  const auto threshold = static_cast<int64_t>(std::min<uint64_t>(+record.releaseThreshold, INT64_MAX));
  writer().add(schema::PoolEvent{
      Recorder::kProcess, time(record.timestamp), recorder_.correlation(record.correlationId),
      word_for(record.memoryPoolOperationType, {"created", "destroyed", "trimmed"}),
      unless_invalid(record.deviceId), static_cast<int64_t>(record.address),
      static_cast<int64_t>(record.size), static_cast<int64_t>(record.utilizedSize), threshold});
}

void Decoder::unified_memory(const CUpti_ActivityUnifiedMemoryCounter2& record) {
  using Kind = schema::UnifiedMemoryKind;
  const Kind kind = enum_up_to<Kind::kBytesBetweenDevices>(record.counterKind);
  const int64_t start_ns = time(record.start);
  // A CPU fault is an instant, and its value is the address of the code that faulted.
  const bool on_cpu = kind == Kind::kCpuFaults;
  const bool from_device =
      kind == Kind::kBytesToHost || kind == Kind::kGpuFaults || kind == Kind::kThrottling;
  int64_t device = on_cpu ? kUnknown : unless_invalid(from_device ? record.srcId : record.dstId);
  // Thrashing has a bit for each device that takes part.
  if (kind == Kind::kThrashing)
    device = std::has_single_bit(record.srcId) ? std::countr_zero(record.srcId) : kUnknown;
  writer().add(schema::UnifiedMemory{
      Recorder::kProcess, start_ns, record.end != 0 ? time(record.end) : start_ns, kind, device,
      static_cast<int64_t>(record.address), on_cpu ? 1 : static_cast<int64_t>(record.value)});
}

void Decoder::overhead(const CUpti_ActivityOverhead3& record) {
  const bool has_later_fields = cupti_.version >= kCupti12_4;
  if (has_later_fields && record.overheadKind == CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL) {
    std::free(record.overheadData);
  }
  const uint32_t tid = record.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD ? record.objectId.pt.threadId : 0;
  if (is_own(tid)) return;
  const auto description = describe(record.overheadKind);
  writer().add(schema::Overhead{recorder_.thread(tid), time(record.start), time(record.end),
                                has_later_fields ? recorder_.correlation(record.correlationId) : kUnknown,
                                description.first, description.second});
}

void Decoder::jit(const CUpti_ActivityJit2& record) {
  writer().add(schema::Jit{recorder_.thread(cupti_.version >= kCupti12_4 ? record.threadId : 0),
                           time(record.start), time(record.end), recorder_.correlation(record.correlationId),
                           word_for(record.jitOperationType, {"cache_load", "cache_store", "compile"}),
                           word_for(record.jitEntryType, {"ptx", "nvvm"}), unless_invalid(record.deviceId),
                           text(record.cachePath), static_cast<int64_t>(record.cacheSize)});
}

}  // namespace gpuinject::inject
