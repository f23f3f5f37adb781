// What each NVTX call does, once its arguments are plain. All are for the program's threads.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "inject/nvtx/event_log.h"
#include "inject/nvtx/open_ranges.h"

namespace gpuinject::inject::nvtx {

// The calling thread's. Null if it has never used NVTX.
OpenRanges* open_ranges();

// A copy that lives for good, and has the same address for the same text.
const std::string* intern(std::string_view text);

void push(Domain domain, std::string_view name, const NvtxEvent::Details* details, const Payload& payload);
void pop(Domain domain, const Payload& payload);
uint64_t start(Domain domain, std::string_view name, const NvtxEvent::Details* details);
void end(uint64_t id);
void mark(Domain domain, std::string_view name, const NvtxEvent::Details* details);

void name_thread(uint32_t tid, std::string_view name);
void name_context(CUcontext context, std::string_view name);
void name_stream(CUstream stream, std::string_view name);

}  // namespace gpuinject::inject::nvtx
