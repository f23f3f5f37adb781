// Work on the GPU.
#include <algorithm>

#include "inject/cupti/decoder.h"
#include "inject/cupti/enums.h"

namespace gpuinject::inject {

using schema::kUnknown;

template <class Record>
schema::GpuWork Decoder::work(const Record& record) {
  schema::GpuWork work{.stream = stream_of(record.deviceId, record.contextId, record.streamId),
                       .start_ns = time(record.start),
                       .end_ns = time(record.end)};
  if constexpr (requires { record.correlationId; })
    work.correlation_id = recorder_.correlation(record.correlationId);
  if constexpr (requires { record.graphId; }) work.graph = unless_zero(record.graphId);
  if constexpr (requires { record.graphNodeId; }) {
    // The upper half repeats the graph's id.
    if (record.graphNodeId != 0) work.graph_node = static_cast<uint32_t>(record.graphNodeId);
  }
  if (work.end_ns != kUnknown) {
    first_end_in_buffer_ns_ = std::min(first_end_in_buffer_ns_, work.end_ns);
    last_end_in_buffer_ns_ = std::max(last_end_in_buffer_ns_, work.end_ns);
    // Without its entry, a stream's unfinished work only seems to begin earlier.
    constexpr size_t kMostStreams = 65'536;
    if (last_end_in_stream_ns_.size() > kMostStreams) last_end_in_stream_ns_.clear();
    int64_t& last_end_ns = last_end_in_stream_ns_[work.stream];
    last_end_ns = std::max(last_end_ns, work.end_ns);
  } else if (buffer_->may_be_unfinished && record.end == 0) {
    work.unfinished = true;
    if (work.start_ns == kUnknown) {
      unfinished_since_ns_.try_emplace(work.stream, recorder_.time(buffer_->issued_unix_ns));
    }
  }
  return work;
}

void Decoder::account_for_unfinished_work() {
  if (unfinished_since_ns_.empty()) return;
  int64_t start_ns = INT64_MAX;
  for (const auto& [stream, since_ns] : unfinished_since_ns_) {
    start_ns = std::min(start_ns, std::max(since_ns, last_end_in_stream_ns_[stream]));
  }
  unfinished_since_ns_.clear();
  writer().add(schema::Loss{.process = Recorder::kProcess,
                            .kind = "unfinished",
                            .detail = "the GPU had work in flight at the end",
                            .start_ns = start_ns,
                            .end_ns = std::max(start_ns, recorder_.process().end_ns)});
}

void Decoder::kernel(const CUpti_ActivityKernel9& record) {
  schema::CatalogWriter& catalog = writer().catalog();
  const schema::LaunchConfig config{
      .name = catalog.kernel_name(record.name != nullptr ? record.name : "(unnamed)"),
      .grid_x = record.gridX,
      .grid_y = record.gridY,
      .grid_z = record.gridZ,
      .block_x = record.blockX,
      .block_y = record.blockY,
      .block_z = record.blockZ,
      .cluster_x = unless_zero(record.clusterX),
      .cluster_y = unless_zero(record.clusterY),
      .cluster_z = unless_zero(record.clusterZ),
      .registers = record.registersPerThread,
      .static_shared_bytes = record.staticSharedMemory,
      .dynamic_shared_bytes = record.dynamicSharedMemory,
      .local_bytes = record.localMemoryPerThread};
  writer().add(schema::Kernel{work(record), catalog.config(config)});
  ++recorder_.totals().kernels;
  if (record.graphId == 0) ++recorder_.totals().kernels_outside_graphs;
}

void Decoder::copy(const CUpti_ActivityMemcpy6& record) {
  writer().add(schema::Memcpy{work(record), static_cast<int64_t>(record.bytes),
                              enum_up_to<schema::CopyDirection::kPtoP>(record.copyKind),
                              memory_kind(record.srcKind), memory_kind(record.dstKind)});
  ++recorder_.totals().copies;
  if (cupti_.version >= kCupti12_8 && record.copyCount > 1) {
    writer().add(schema::CopyBatch{Recorder::kProcess, time(record.start),
                                   recorder_.widen(record.correlationId),
                                   static_cast<int64_t>(record.copyCount)});
  }
}

void Decoder::peer_copy(const CUpti_ActivityMemcpyPtoP4& record) {
  writer().add(schema::Memcpy{work(record), static_cast<int64_t>(record.bytes), schema::CopyDirection::kPtoP,
                              memory_kind(record.srcKind), memory_kind(record.dstKind), record.srcDeviceId,
                              record.dstDeviceId});
  ++recorder_.totals().copies;
}

void Decoder::memset(const CUpti_ActivityMemset4& record) {
  writer().add(schema::Memset{work(record), static_cast<int64_t>(record.bytes),
                              memory_kind(record.memoryKind), record.value});
}

void Decoder::graph_run(const CUpti_ActivityGraphTrace& record) {
  writer().add(schema::GraphRun{work(record)});
  ++recorder_.totals().graph_runs;
}

void Decoder::device_graph_run(const CUpti_ActivityDeviceGraphTrace& record) {
  writer().add(schema::GraphRun{work(record)});
  ++recorder_.totals().graph_runs;
}

// It runs on a copy engine.
void Decoder::decompression(const CUpti_ActivityMemDecompress& record) {
  writer().add(schema::Memcpy{work(record), static_cast<int64_t>(record.sourceBytes),
                              schema::CopyDirection::kDtoD, schema::MemoryKind::kDevice,
                              schema::MemoryKind::kDevice});
  ++recorder_.totals().copies;
}

void Decoder::host_launch(const HostLaunchRecord& record) {
  writer().add(schema::HostFunction{stream_of(record.deviceId, record.contextId, record.streamId),
                                    time(record.start), time(record.end),
                                    recorder_.correlation(record.correlationId)});
}

void Decoder::graph_host_node(const GraphHostNodeRecord& record) {
  writer().add(schema::HostFunction{stream_of(record.deviceId, record.contextId, record.streamId),
                                    time(record.start), time(record.end),
                                    recorder_.correlation(record.correlationId), record.graphId});
}

}  // namespace gpuinject::inject
