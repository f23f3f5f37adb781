// Descriptions of devices, contexts and streams.
#include <set>

#include "analyze/sources/nsys/export.h"

namespace gpuinject::analyze::nsys {
namespace {

using schema::kUnknown;
using Gpus = std::map<int64_t, schema::Device>;

// By their ids on the machine. `device` is the number that CUDA gives each where no variable hides any.
Gpus read_gpus(Export& source) {
  Gpus gpus;
  const char* table = source.tables.has_table("TARGET_INFO_GPU") ? "TARGET_INFO_GPU" : "TARGET_INFO_CUDA_GPU";
  source.tables.scan(table,
                     {"id|deviceId", "cuDevice|id|deviceId", "name", "uuid", "computeMajor|smMajor",
                      "computeMinor|smMinor", "smCount|numMultiprocessors", "totalMemory|globalMemorySize",
                      "memoryBandwidth|globalMemoryBandwidth", "maxWarpsPerSm|maxWarpsPerMultiprocessor",
                      "maxBlocksPerSm|maxBlocksPerMultiprocessor", "maxRegistersPerSm", "maxShmemPerSm"},
                     [&](Row row) {
                       const int64_t id = row.integer();
                       const auto amount = [&] { return positive_or_unknown(row.integer()); };
                       schema::Device gpu{{},
                                          id_or_unknown(row.integer()),
                                          std::string(source.text(row)),
                                          std::string(row.text()),
                                          amount(),
                                          row.integer(),
                                          amount(),
                                          amount(),
                                          amount(),
                                          amount(),
                                          amount(),
                                          amount(),
                                          amount()};
                       // A blanked id would make different GPUs look like one.
                       if (gpu.uuid.find_first_not_of("0-") == std::string::npos) gpu.uuid.clear();
                       gpus[id] = std::move(gpu);
                     });
  return gpus;
}

void describe_devices(Export& source) {
  const Gpus gpus = read_gpus(source);
  std::set<schema::ProcessId> described;
  const auto add = [&](schema::Device device, schema::ProcessId process, int64_t number) {
    device.process = process;
    device.device = number;
    if (number != kUnknown) source.writer.catalog().add_device(device);
  };
  source.tables.scan("TARGET_INFO_CUDA_DEVICE", {"pid", "gpuId", "cudaId"}, [&](Row row) {
    const ImportedProcess* process = source.find_process(row.integer());
    const auto gpu = gpus.find(row.integer());
    if (process == nullptr || gpu == gpus.end()) return;
    add(gpu->second, process->id, row.integer());
    described.insert(process->id);
  });
  for (const auto& [pid, process] : source.processes()) {
    if (described.contains(process.id)) continue;
    for (const auto& [id, gpu] : gpus) add(gpu, process.id, gpu.device != kUnknown ? gpu.device : id);
  }
}

// Visits the rows of a table about streams, with the stream that each names. The row goes on with `first` and
// `second`.
void scan_streams(Export& source, const std::string& table, std::string_view stream_column,
                  std::string_view first, std::string_view second,
                  const std::function<void(schema::StreamId, Row&)>& visit) {
  source.tables.scan(
      table, {"processId", "deviceId", "contextId", stream_column, first, second}, [&](Row row) {
        const ImportedProcess* process = source.find_process(row.integer());
        const std::array ids{id_or_unknown(row.integer()), id_or_unknown(row.integer()),
                             id_or_unknown(row.integer())};
        if (process == nullptr || ids[2] == kUnknown) return;
        visit(source.writer.catalog().stream(process->id, ids[0], ids[1] == kUnknown ? 0 : ids[1], ids[2]),
              row);
      });
}

// The flag is CUPTI's, not that of cudaStreamCreateWithFlags: 1 is blocking, 2 non-blocking, 3 the null
// stream.
schema::StreamKind stream_kind_of(int64_t flag) {
  const bool known = flag > 0 && flag <= static_cast<int64_t>(schema::StreamKind::kLegacyDefault);
  return known ? static_cast<schema::StreamKind>(flag) : schema::StreamKind::kUnknown;
}

void describe_streams(Export& source) {
  schema::CatalogWriter& catalog = source.writer.catalog();
  scan_streams(source, "TARGET_INFO_CUDA_STREAM", "streamId", "flag", "priority", [&](auto stream, Row& row) {
    const schema::StreamKind kind = stream_kind_of(row.integer());
    const int64_t priority = row.integer();  // a negative one is stored unsigned
    catalog.describe_stream(stream, kind, priority == kUnknown ? kUnknown : static_cast<int32_t>(priority));
  });
  const auto mark_null_stream = [&](auto stream, Row&) {
    catalog.describe_stream(stream, schema::StreamKind::kLegacyDefault, kUnknown);
  };
  scan_streams(source, "TARGET_INFO_CUDA_CONTEXT_INFO", "nullStreamId", "", "", mark_null_stream);
  scan_streams(source, "TARGET_INFO_CUDA_NULL_STREAM", "streamId", "", "", mark_null_stream);
  scan_streams(source, "TARGET_INFO_NVTX_CUDA_STREAM", "streamId", "name", "",
               [&](auto stream, Row& row) { catalog.name_stream(stream, source.text(row)); });
  source.tables.scan("TARGET_INFO_NVTX_CUDA_CONTEXT", {"processId", "contextId", "name"}, [&](Row row) {
    const ImportedProcess* process = source.find_process(row.integer());
    const int64_t context = row.integer();
    if (process != nullptr && context != kUnknown)
      catalog.name_context(process->id, context, source.text(row));
  });
}

}  // namespace

void describe_gpus(Export& source) {
  describe_devices(source);
  describe_streams(source);
}

}  // namespace gpuinject::analyze::nsys
