// What the tracer, the writer and the analyzer all need to know about the names of CUDA calls.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gpuinject::schema {

// The name without its version and stream suffixes: cudaMemcpy_ptds_v7000 is cudaMemcpy.
std::string_view plain_call_name(std::string_view name);

// The call of CUDA that a call of HIP stands for. Any other name stays as it is.
std::string as_cuda_name(std::string_view name);

// Frequent calls that only read state in the driver and cannot block. The tracer skips them by default.
std::span<const std::string_view> getter_names();

// These take plain names.
bool is_getter(std::string_view name);
bool is_poll(std::string_view name);

// What a function waits for or polls, or what it does to an event.
enum class WaitRole : uint8_t {
  kNone,
  kContext,
  kGivenContext,
  kStream,
  kEvent,
  kStreamWaitEvent,
  kRecord,
  kRecordWithFlags,
  kDestroyEvent,
  // These take a context first. Of green and execution contexts, the current one is taken.
  kRecordGivenContext,
  kRecordContext,
  kGivenContextWaitEvent,
  kContextWaitEvent,
};
// Takes the name with its suffixes.
WaitRole wait_role(std::string_view full_name);

}  // namespace gpuinject::schema
