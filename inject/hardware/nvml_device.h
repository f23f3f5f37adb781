// One GPU's clocks, power and users, from the driver's NVML library.
#pragma once

#include <cstdint>
#include <optional>

#include "schema/records.h"

namespace gpuinject::inject {

class NvmlDevice {
 public:
  // Nothing where the library is missing or does not know CUDA's device of that number.
  static std::optional<NvmlDevice> open(uint32_t device);

  // All but the process and the time. What the GPU does not tell is unknown.
  schema::GpuState read() const;
  // How many processes have a context on it, or 0 if that is unknown.
  unsigned processes() const;

 private:
  template <class Value = unsigned, class... Arguments>
  int64_t ask(const char* function, Arguments... arguments) const;

  void* library_ = nullptr;
  void* handle_ = nullptr;
  schema::GpuState constant_;
};

}  // namespace gpuinject::inject
