// Devices, contexts and streams; and NVTX's records, where NVTX goes through CUPTI.
#include <fmt/core.h>

#include <cstdlib>

#include "inject/cupti/decoder.h"
#include "inject/cupti/enums.h"

namespace gpuinject::inject {
namespace {

using schema::kUnknown;

// As nvidia-smi prints it.
std::string uuid_text(std::string_view prefix, const CUuuid uuid) {
  std::string text(prefix);
  for (size_t index = 0; index < sizeof(uuid.bytes); ++index) {
    if (index == 0 || (index >= 4 && index <= 10 && index % 2 == 0)) text += '-';
    text += fmt::format("{:02x}", static_cast<uint8_t>(uuid.bytes[index]));
  }
  return text;
}

// Keeps CUPTI's ids apart from those that the tracer gives to ranges.
uint64_t range_id(uint32_t marker_id) { return uint64_t{1} << 62 | marker_id; }

decltype(schema::Range::payload) payload_of(const CUpti_ActivityMarkerData& record) {
  const CUpti_MetricValue value = record.payload;
  if (record.payloadKind == CUPTI_METRIC_VALUE_KIND_DOUBLE && value.metricValueUint64 != 0) {
    return value.metricValueDouble;
  }
  if (record.payloadKind == CUPTI_METRIC_VALUE_KIND_UINT64 ||
      record.payloadKind == CUPTI_METRIC_VALUE_KIND_INT64) {
    return value.metricValueInt64;
  }
  return {};
}

}  // namespace

void Decoder::device(const CUpti_ActivityDevice4& record) {
  const std::string name(text(record.name));
  if (cupti_.version >= kCupti13_0) std::free(const_cast<char*>(record.name));  // earlier ones share it
  if (record.isCudaVisible == 0) return;  // its number would clash with a visible device's
  constexpr int64_t kBytesPerKilobyte = 1000;
  writer().catalog().add_device(
      {.process = Recorder::kProcess,
       .device = record.id,
       .name = name,
       .uuid = record.isMigEnabled != 0 ? uuid_text("MIG", record.migUuid) : uuid_text("GPU", record.uuid),
       .compute_major = record.computeCapabilityMajor,
       .compute_minor = record.computeCapabilityMinor,
       .multiprocessors = record.numMultiprocessors,
       .memory_bytes = static_cast<int64_t>(record.globalMemorySize),
       .memory_bytes_per_second = static_cast<int64_t>(record.globalMemoryBandwidth) * kBytesPerKilobyte,
       .max_warps_per_sm = record.maxWarpsPerMultiprocessor,
       .max_blocks_per_sm = record.maxBlocksPerMultiprocessor,
       .registers_per_sm = record.maxRegistersPerMultiprocessor,
       .shared_bytes_per_sm = record.maxSharedMemoryPerMultiprocessor});
}

void Decoder::context(const CUpti_ActivityContext2& record) {
  if (cupti_.version >= kCupti12_4 && record.isGreenContext != 0) {
    writer().add(schema::Fact{Recorder::kProcess, "green_context", std::to_string(record.contextId),
                              std::to_string(record.numMultiprocessors)});
  }
  writer().catalog().describe_stream(stream_of(record.deviceId, record.contextId, record.nullStreamId),
                                     schema::StreamKind::kLegacyDefault, kUnknown);
}

void Decoder::stream(const CUpti_ActivityStream& record) {
  writer().catalog().describe_stream(
      stream_of(kUnknown, record.contextId, record.streamId),
      enum_up_to<schema::StreamKind::kLegacyDefault>(record.flag & CUPTI_ACTIVITY_STREAM_CREATE_MASK),
      static_cast<int32_t>(record.priority));
}

void Decoder::name(const CUpti_ActivityName& record) {
  const CUpti_ActivityObjectKindId object = record.objectId;
  if (record.objectKind == CUPTI_ACTIVITY_OBJECT_THREAD) {
    recorder_.name_thread(object.pt.threadId, text(record.name));
  } else if (record.objectKind == CUPTI_ACTIVITY_OBJECT_CONTEXT) {
    writer().catalog().name_context(Recorder::kProcess, object.dcs.contextId, text(record.name));
  } else if (record.objectKind == CUPTI_ACTIVITY_OBJECT_STREAM) {
    writer().catalog().name_stream(stream_of(kUnknown, object.dcs.contextId, object.dcs.streamId),
                                   text(record.name));
  } else if (record.objectKind == CUPTI_ACTIVITY_OBJECT_DEVICE) {
    writer().add(schema::Fact{Recorder::kProcess, "device_name", std::to_string(object.dcs.deviceId),
                              text(record.name)});
  }
}

void Decoder::store_pending_mark() {
  if (pending_mark_) recorder_.ranges().add(pending_mark_->second);
  pending_mark_.reset();
}

void Decoder::marker(const CUpti_ActivityMarker2& record) {
  store_pending_mark();
  const schema::ThreadId thread = recorder_.thread(record.objectId.pt.threadId);
  const int64_t time_ns = time(record.timestamp);
  if ((record.flags & CUPTI_ACTIVITY_FLAG_MARKER_END) != 0) {
    return recorder_.ranges().end(range_id(record.id), thread, time_ns);
  }
  schema::Range range{.thread = thread,
                      .name = text(record.name),
                      .domain = *domains_.emplace(text(record.domain)).first,
                      .start_ns = time_ns};
  if ((record.flags & CUPTI_ACTIVITY_FLAG_MARKER_START) != 0)
    return recorder_.ranges().start(range_id(record.id), range);
  range.kind = schema::RangeKind::kMark;
  pending_mark_.emplace(+record.id, range);
}

void Decoder::marker_data(const CUpti_ActivityMarkerData& record) {
  const bool is_mark = pending_mark_ && pending_mark_->first == record.id;
  schema::Range* range =
      is_mark ? &pending_mark_->second : recorder_.ranges().find_unstored(range_id(record.id));
  if (range == nullptr) return recorder_.lose("range_details", 1, "they came apart from their range");
  if ((record.flags & CUPTI_ACTIVITY_FLAG_MARKER_COLOR_ARGB) != 0) range->color = record.color;
  range->category = unless_zero(record.category);
  range->payload = payload_of(record);
}

}  // namespace gpuinject::inject
