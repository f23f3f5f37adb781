#include "inject/cupti/decoder.h"

#include <fmt/core.h>

namespace gpuinject::inject {
namespace {

// Converts to whichever struct the decoding function takes.
struct AnyRecord {
  const CUpti_Activity& header;
  template <class Record>
  operator const Record&() const {
    return reinterpret_cast<const Record&>(header);
  }
};

}  // namespace

template <class Record>
void Decoder::if_captured(void (Decoder::*decode)(const Record&), const CUpti_Activity& header) {
  const auto& record = reinterpret_cast<const Record&>(header);
  if (recorder_.stores(record.correlationId)) (this->*decode)(record);
}

void Decoder::decode_record(const CUpti_Activity& header) {
  const AnyRecord record{header};
  // clang-format off
  switch (static_cast<uint32_t>(header.kind)) {
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:                 return call(record);
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:      return if_captured(&Decoder::kernel, header);
    case CUPTI_ACTIVITY_KIND_MEMCPY:                 return if_captured(&Decoder::copy, header);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:                return if_captured(&Decoder::peer_copy, header);
    case CUPTI_ACTIVITY_KIND_MEMSET:                 return if_captured(&Decoder::memset, header);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:            return if_captured(&Decoder::graph_run, header);
    case CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE:     return device_graph_run(record);
    case CUPTI_ACTIVITY_KIND_MEM_DECOMPRESS:         return if_captured(&Decoder::decompression, header);
    case kHostLaunchKind:                            return if_captured(&Decoder::host_launch, header);
    case kGraphHostNodeKind:                         return if_captured(&Decoder::graph_host_node, header);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:        return if_captured(&Decoder::sync, header);
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:             return if_captured(&Decoder::event, header);
    case CUPTI_ACTIVITY_KIND_MEMORY2:                return allocation(record);
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL:            return pool(record);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: return unified_memory(record);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:               return overhead(record);
    case CUPTI_ACTIVITY_KIND_JIT:                    return jit(record);
    case CUPTI_ACTIVITY_KIND_DEVICE:                 return device(record);
    case CUPTI_ACTIVITY_KIND_CONTEXT:                return context(record);
    case CUPTI_ACTIVITY_KIND_STREAM:                 return stream(record);
    case CUPTI_ACTIVITY_KIND_NAME:                   return name(record);
    case CUPTI_ACTIVITY_KIND_MARKER:                 return marker(record);
    case CUPTI_ACTIVITY_KIND_MARKER_DATA:            return marker_data(record);
    default: recorder_.lose("unknown_kind", 1, fmt::format("CUPTI kind {}", static_cast<int>(header.kind)));
  }
  // clang-format on
}

std::optional<int64_t> Decoder::decode(const Buffer& buffer) {
  if (buffer.used == 0) return std::nullopt;
  buffer_ = &buffer;
  first_end_in_buffer_ns_ = INT64_MAX;
  last_end_in_buffer_ns_ = INT64_MIN;
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = cupti_.get_next_record(buffer.data, buffer.used, &record)) == CUPTI_SUCCESS) {
    decode_record(*record);
  }
  store_pending_mark();
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) {
    recorder_.lose("unreadable_buffers", 1, cupti_.describe(result));
  }
  if (first_end_in_buffer_ns_ > last_end_in_buffer_ns_) return std::nullopt;
  return last_end_in_buffer_ns_ - first_end_in_buffer_ns_;
}

void Decoder::forget(const schema::UnusedRows& unused) {
  if (unused.table == "raw_stream") unused.erase_keys_from(last_end_in_stream_ns_);
  if (unused.table != "raw_site") return;
  std::erase_if(sites_, [&](const auto& entry) { return unused.has(entry.second.id); });
  recent_sites_ = {};
}

schema::StreamId Decoder::stream_of(int64_t device, uint32_t context, uint32_t stream) {
  return writer().catalog().stream(Recorder::kProcess, device, context,
                                   stream == CUPTI_SYNCHRONIZATION_INVALID_VALUE ? schema::kUnknown : stream);
}

}  // namespace gpuinject::inject
