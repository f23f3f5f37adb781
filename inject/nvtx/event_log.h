// NVTX events on their way from the program's threads to the writer.
//
// The tracer implements NVTX itself. Going through CUPTI would load it into processes that never use CUDA or
// that fork first, would hold ranges back behind unfinished kernels, and cannot tell the two kinds of range
// apart.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "inject/thread_log.h"
#include "schema/records.h"

namespace gpuinject::inject {

struct NvtxEvent {
  enum class Type : uint8_t { kPush, kPop, kStart, kEnd, kMark };
  // What most events lack.
  struct Details {
    uint64_t id = 0;
    int64_t category = schema::kUnknown;
    int64_t color = schema::kUnknown;
    decltype(schema::Range::payload) payload;
  };

  Type type{};
  const std::string* domain = nullptr;  // lives for good; null for the default domain
  std::string_view name;
  const Details* details = nullptr;
};

extern const LogFormat kNvtxFormat;

void append_nvtx(ThreadLog& log, const NvtxEvent& event);

// On the writer thread.
void decode_nvtx(const Buffer& buffer, Recorder& recorder);

}  // namespace gpuinject::inject
