#include "inject/origins/torch_allocator.h"

#include <dlfcn.h>

#include "inject/origins/redirect.h"

namespace gpuinject::inject {
namespace {

// c10::Device.
struct TorchDevice {
  int8_t type;
  int8_t index;
};

TensorListener tensor_listener = nullptr;
void (*report_usage)(void*, int64_t, size_t, size_t, TorchDevice) = nullptr;
void (*report_failure)(int64_t, size_t, size_t, TorchDevice) = nullptr;

void tell_listener(int64_t address, int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  tensor_listener({.device = device.index,
                   .address = address,
                   .bytes = bytes,
                   .allocated_bytes = static_cast<int64_t>(allocated),
                   .reserved_bytes = static_cast<int64_t>(reserved)});
}

void on_usage(void* block, int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  tell_listener(reinterpret_cast<int64_t>(block), bytes, allocated, reserved, device);
  report_usage(block, bytes, allocated, reserved, device);
}

void on_failure(int64_t bytes, size_t allocated, size_t reserved, TorchDevice device) {
  tell_listener(schema::kUnknown, bytes, allocated, reserved, device);
  report_failure(bytes, allocated, reserved, device);
}

// The symbol's name holds the types of its parameters, so a changed function is not found.
template <class Function>
bool intercept(const char* symbol, Function*& original, Function* replacement) {
  void* core = dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
  original = core != nullptr ? reinterpret_cast<Function*>(dlsym(core, symbol)) : nullptr;
  dlerror();
  return original != nullptr &&
         redirect_calls("libc10_cuda.so", symbol, reinterpret_cast<void*>(replacement));
}

}  // namespace

bool listen_to_torch_allocator(TensorListener listener, bool all) {
  tensor_listener = listener;
  const bool hears_failures =
      intercept("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE", report_failure, on_failure);
  return all ? intercept("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", report_usage, on_usage)
             : hears_failures;
}

}  // namespace gpuinject::inject
