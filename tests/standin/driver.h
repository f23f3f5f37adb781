// The stand-in driver, as the stand-in CUPTI and test programs see it.
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <span>
#include <string_view>

namespace standin {

[[noreturn]] inline void broken_rule(const char* rule) {
  std::fprintf(stderr, "stand-in: the client broke a rule: %s\n", rule);
  std::abort();
}

inline constexpr uint32_t kContext = 1;
inline constexpr uint32_t kLegacyStream = 7;
inline constexpr uint32_t kPerThreadStream = 8;

// A stand-in handle is its own id.
template <class Handle>
Handle handle(uintptr_t id) {
  return reinterpret_cast<Handle>(id);  // NOLINT(performance-no-int-to-ptr)
}

// Scripts and replays give records of these kinds whether or not the client has asked for them.
inline bool is_wait_kind(CUpti_ActivityKind kind) {
  return kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION || kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT;
}

struct Function {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
  const char* name;
};
std::span<const Function> functions();
// Takes the name with or without its version suffix.
const Function& function_named(std::string_view name);

// A record that is unfinished until `end`. Its two times are adjacent, at `start_offset`.
struct InFlight {
  uint64_t end = 0;
  size_t start_offset = 0;
};

// What CUPTI gets to see of the driver.
class Tool {
 public:
  virtual ~Tool() = default;
  virtual bool wants(CUpti_ActivityKind kind) = 0;
  virtual bool wants(const Function& function) = 0;
  // By the switches of this one function.
  virtual bool intercepts(const Function& function) = 0;
  virtual void add_record(const void* record, size_t size, InFlight in_flight = {}) = 0;
  virtual void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) = 0;
  virtual void cause_fault(std::string_view name, int64_t value) = 0;
};
void attach(Tool* tool);
Tool* tool();
void load_cupti();
bool driver_has_started();
// Starts the driver too, once.
void create_context();

uint64_t now();
void sleep_until(uint64_t time);
// A copy that lives for good, as CUPTI's names do.
const char* keep(std::string_view text);
void set_next_correlation_id(uint32_t id);

struct CallDetails {
  const void* parameters = nullptr;
  CUcontext context = handle<CUcontext>(kContext);
};

// Makes an API call: callbacks, `body` with the call's correlation id, and a record.
void call(const Function& function, const std::function<void(uint32_t)>& body = {}, uint32_t result = 0,
          const char* symbol = nullptr, const CallDetails& details = {});
void launch_graph(int kernels, int64_t duration_ns, int64_t call_ns);
void collect_graph_times();

}  // namespace standin

// Each starts CUDA if need be. A negative duration never ends.
extern "C" {
void standinLaunchKernel(const char* name, int64_t duration_ns);
void standinMemcpy(uint64_t bytes);
void standinDeviceSynchronize();
void standinCall(const char* name, int64_t duration_ns, uint32_t result);
}
