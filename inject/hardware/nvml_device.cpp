#include "inject/hardware/nvml_device.h"

#include <dlfcn.h>

#include <array>

namespace gpuinject::inject {
namespace {

// NVML's header is not among those that the build needs. Its interface is plain C, and these never change.
constexpr int kMultiprocessorClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kGpuTemperature = 0;
constexpr int kNoSuchFunction = -1;

// 0 is success, for NVML and the driver alike.
template <class... Arguments>
int call_by_name(void* library, const char* name, Arguments... arguments) {
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                             : kNoSuchFunction;
}

}  // namespace

template <class Value, class... Arguments>
int64_t NvmlDevice::ask(const char* function, Arguments... arguments) const {
  Value value{};
  return call_by_name(library_, function, handle_, arguments..., &value) == 0 ? static_cast<int64_t>(value)
                                                                              : schema::kUnknown;
}

// CUDA and NVML number the GPUs differently, but agree on their bus addresses.
std::optional<NvmlDevice> NvmlDevice::open(uint32_t device) {
  NvmlDevice gpu;
  gpu.library_ = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  std::array<char, 32> address{};
  if (call_by_name(gpu.library_, "nvmlInit_v2") != 0 ||
      call_by_name(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), "cuDeviceGetPCIBusId", address.data(),
                   static_cast<int>(address.size()), static_cast<int>(device)) != 0 ||
      call_by_name(gpu.library_, "nvmlDeviceGetHandleByPciBusId_v2", address.data(), &gpu.handle_) != 0)
    return std::nullopt;
  gpu.constant_ = {.device = device,
                   .max_sm_mhz = gpu.ask("nvmlDeviceGetMaxClockInfo", kMultiprocessorClock),
                   .power_limit_mw = gpu.ask("nvmlDeviceGetEnforcedPowerLimit"),
                   .default_power_limit_mw = gpu.ask("nvmlDeviceGetPowerManagementDefaultLimit")};
  return gpu;
}

schema::GpuState NvmlDevice::read() const {
  schema::GpuState state = constant_;
  state.sm_mhz = ask("nvmlDeviceGetClockInfo", kMultiprocessorClock);
  state.memory_mhz = ask("nvmlDeviceGetClockInfo", kMemoryClock);
  state.power_mw = ask("nvmlDeviceGetPowerUsage");
  state.celsius = ask("nvmlDeviceGetTemperature", kGpuTemperature);
  state.reasons = ask<uint64_t>("nvmlDeviceGetCurrentClocksThrottleReasons");
  return state;
}

// Given no room for the list, it fails and tells the room that it needs.
unsigned NvmlDevice::processes() const {
  unsigned count = 0;
  call_by_name(library_, "nvmlDeviceGetComputeRunningProcesses_v3", handle_, &count,
               static_cast<void*>(nullptr));
  return count;
}

}  // namespace gpuinject::inject
