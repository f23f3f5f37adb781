// `replay file=PATH` gives the tracer the records of tests/recordings, moved to the present.
#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include "tests/standin/app.h"
#include "tests/standin/driver.h"

namespace standin {
namespace {

enum Chunk : uint32_t { kStart = 1, kBlob = 3, kRecord = 4, kEnd = 6 };

std::string_view take_bytes(std::string_view& bytes, size_t size) {
  if (bytes.size() < size) fail("the recording is cut short");
  const std::string_view front = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return front;
}

template <class Value>
Value take(std::string_view& bytes) {
  Value value;
  std::memcpy(&value, take_bytes(bytes, sizeof(value)).data(), sizeof(value));
  return value;
}

std::string gunzip(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  if (file == nullptr) fail("cannot open " + path);
  std::string bytes;
  std::vector<char> block(size_t{1} << 16);
  for (int size = 0; (size = gzread(file, block.data(), block.size())) > 0;) bytes.append(block.data(), size);
  gzclose(file);
  return bytes;
}

void replay_record(std::string_view chunk, const std::vector<std::string_view>& blobs, uint64_t time_shift) {
  const auto pointer_count = take<uint32_t>(chunk);
  const auto time_count = take<uint32_t>(chunk);
  std::string_view pointers = take_bytes(chunk, 2 * sizeof(uint32_t) * pointer_count);
  std::string_view times = take_bytes(chunk, sizeof(uint32_t) * time_count);
  std::string record(chunk);
  const auto kind = take<CUpti_ActivityKind>(chunk);
  const bool is_call = kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER;
  if (!is_call && !is_wait_kind(kind) && !tool()->wants(kind)) return;
  const bool client_frees = kind == CUPTI_ACTIVITY_KIND_DEVICE || kind == CUPTI_ACTIVITY_KIND_OVERHEAD;
  while (!pointers.empty()) {
    const auto offset = take<uint32_t>(pointers);
    const std::string_view blob = blobs.at(take<uint32_t>(pointers));
    const void* address =
        client_frees ? std::memcpy(std::malloc(blob.size()), blob.data(), blob.size()) : keep(blob);
    std::memcpy(&record.at(offset), &address, sizeof(address));
  }
  while (!times.empty()) {
    const auto offset = take<uint32_t>(times);
    std::string_view stored = std::string_view(record).substr(offset);
    const uint64_t time = take<uint64_t>(stored) + time_shift;
    std::memcpy(&record[offset], &time, sizeof(time));
  }
  tool()->add_record(record.data(), record.size());
}

}  // namespace

void replay(const Arguments& arguments) {
  const std::string file = gunzip(arguments.text("file"));
  std::string_view rest = file;
  if (take_bytes(rest, std::strlen("GPUIREC1")) != "GPUIREC1") fail("this is not a recording");
  create_context();
  std::vector<std::string_view> blobs;
  uint64_t time_shift = 0;
  while (!rest.empty()) {
    const auto type = take<uint32_t>(rest);
    std::string_view chunk = take_bytes(rest, take<uint32_t>(rest));
    if (type == kStart) {
      take_bytes(chunk, 2 * sizeof(uint32_t));
      time_shift = now() - take<uint64_t>(chunk);
    }
    if (type == kBlob) blobs.push_back(chunk);
    if (type == kRecord) replay_record(chunk, blobs, time_shift);
    // The process lives for as long as the recorded one did.
    if (type == kEnd && !arguments.has("hurry")) sleep_until(take<uint64_t>(chunk) + time_shift);
  }
}

}  // namespace standin
