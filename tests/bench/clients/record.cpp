// Writes CUPTI's buffers to the file that BENCH_RECORDING names, as tests/recordings/README.md lays out.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "tests/bench/clients/client.h"

namespace gpuinject::bench {
namespace {

enum class Chunk : uint32_t { kStart = 1, kCallName, kBlob, kRecord, kBufferEnd, kEnd };

template <class... Values>
std::string bytes_of(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

// The offsets of the fields that a replay has to change.
struct Layout {
  std::vector<uint32_t> strings;
  std::vector<uint32_t> times;
};

template <class Record>
Layout interval(std::vector<uint32_t> strings = {}) {
  return {std::move(strings), {offsetof(Record, start), offsetof(Record, end)}};
}

Layout layout_of(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return interval<CUpti_ActivityKernel10>({offsetof(CUpti_ActivityKernel10, name)});
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return interval<CUpti_ActivityMemcpy6>();
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return interval<CUpti_ActivityMemcpyPtoP4>();
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return interval<CUpti_ActivityMemset4>();
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return interval<CUpti_ActivityAPI>();
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return interval<CUpti_ActivitySynchronization2>();
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return interval<CUpti_ActivityOverhead3>();
    case CUPTI_ACTIVITY_KIND_JIT:
      return interval<CUpti_ActivityJit2>({offsetof(CUpti_ActivityJit2, cachePath)});
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return {{offsetof(CUpti_ActivityMemory4, name), offsetof(CUpti_ActivityMemory4, source)},
              {offsetof(CUpti_ActivityMemory4, timestamp)}};
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL:
      return {{}, {offsetof(CUpti_ActivityMemoryPool3, timestamp)}};
    case CUPTI_ACTIVITY_KIND_MARKER:
      return {{offsetof(CUpti_ActivityMarker2, name), offsetof(CUpti_ActivityMarker2, domain)},
              {offsetof(CUpti_ActivityMarker2, timestamp)}};
    case CUPTI_ACTIVITY_KIND_NAME:
      return {{offsetof(CUpti_ActivityName, name)}, {}};
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return {{offsetof(CUpti_ActivityDevice5, name)}, {}};
    default:
      return {};
  }
}

template <class Field>
Field field_at(const std::string& record, uint32_t offset) {
  Field field{};
  if (offset + sizeof(Field) <= record.size()) std::memcpy(&field, &record[offset], sizeof(Field));
  return field;
}

class Recording {
 public:
  explicit Recording(const char* path) : file_(path, std::ios::binary) { file_ << "GPUIREC1"; }

  void write(Chunk type, std::string_view payload) {
    file_ << bytes_of(type, static_cast<uint32_t>(payload.size())) << payload;
  }

  void write_record(std::string record) {
    const auto kind = field_at<CUpti_ActivityKind>(record, 0);
    const Layout layout = layout_of(kind);
    std::string pointers, times;
    const auto detach = [&](uint32_t offset, std::string_view target) {
      pointers += bytes_of(offset, blob(target));
      record.replace(offset, sizeof(void*), sizeof(void*), '\0');
    };
    for (const uint32_t offset : layout.strings) {
      if (const auto* text = field_at<const char*>(record, offset))
        detach(offset, {text, std::strlen(text) + 1});
    }
    if (kind == CUPTI_ACTIVITY_KIND_OVERHEAD) {
      constexpr uint32_t kOffset = offsetof(CUpti_ActivityOverhead3, overheadData);
      if (const auto* data = field_at<const char*>(record, kOffset)) {
        detach(kOffset, {data, sizeof(CUpti_ActivityOverheadCommandBufferFullData)});
      }
    }
    for (const uint32_t offset : layout.times) {
      if (field_at<uint64_t>(record, offset) != 0) times += bytes_of(offset);
    }
    const auto counts =
        bytes_of(static_cast<uint32_t>(pointers.size() / 8), static_cast<uint32_t>(times.size() / 4));
    write(Chunk::kRecord, counts + pointers + times + record);
  }

  bool flush() { return file_.flush().good(); }

 private:
  uint32_t blob(std::string_view content) {
    const auto [entry, is_new] = blobs_.emplace(content, blobs_.size());
    if (is_new) write(Chunk::kBlob, content);
    return entry->second;
  }

  std::ofstream file_;
  std::map<std::string, uint32_t> blobs_;
};

std::mutex mutex;
Recording* recording = nullptr;

uint64_t now() {
  uint64_t time = 0;
  CUPTI_CALL(cuptiGetTimestamp, &time);
  return time;
}

}  // namespace

void on_start() {
  const char* path = std::getenv("BENCH_RECORDING");
  recording = new Recording(path != nullptr ? path : "recording.cupti");
  // A replay makes no callbacks, so its waits and events have to be records.
  CUPTI_CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
  CUPTI_CALL(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CUDA_EVENT);
  CUPTI_CALL(cuptiActivityEnableAllSyncRecords, 0);
  uint32_t version = 0;
  CUPTI_CALL(cuptiGetVersion, &version);
  recording->write(Chunk::kStart, bytes_of(version, static_cast<uint32_t>(getpid()), now()));
  for_each_call([](CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name) {
    recording->write(Chunk::kCallName, bytes_of(static_cast<uint32_t>(domain), id) + name);
  });
}

void on_buffer(std::span<uint8_t> records) {
  // Only CUPTI knows the size of a record: each runs up to the next.
  static const auto next_record = CUPTI_FUNCTION(cuptiActivityGetNextRecord);
  std::vector<const uint8_t*> bounds;
  for (CUpti_Activity* record = nullptr;
       next_record(records.data(), records.size(), &record) == CUPTI_SUCCESS;) {
    bounds.push_back(reinterpret_cast<const uint8_t*>(record));
  }
  bounds.push_back(records.data() + records.size());

  const std::lock_guard lock(mutex);
  for (size_t i = 0; i + 1 < bounds.size(); ++i) recording->write_record({bounds[i], bounds[i + 1]});
  recording->write(Chunk::kBufferEnd, {});
}

void on_end() {
  size_t dropped = 0;
  CUPTI_CALL(cuptiActivityGetNumDroppedRecords, nullptr, 0, &dropped);
  const std::string payload = bytes_of(now(), uint64_t{dropped});
  const std::lock_guard lock(mutex);
  recording->write(Chunk::kEnd, payload);
  if (!recording->flush()) {
    std::perror("benchmark client: cannot write the recording");
    std::_Exit(1);
  }
}

}  // namespace gpuinject::bench
