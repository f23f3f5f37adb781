// How much memory is in use over time.
#pragma once

#include <functional>
#include <string>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// One measure of one memory space.
struct Gauge {
  enum Kind : uint8_t { kFromCuda, kTensors, kReserved };

  int32_t space = 0;  // as from space_of
  Kind kind = kFromCuda;

  // "GPU 0", "GPU 0 tensors"
  std::string name() const;
  bool operator<(const Gauge& other) const {
    return std::pair(space, kind) < std::pair(other.space, other.kind);
  }
};

// Whether the framework's own allocations were recorded, and not just those that failed.
bool has_tensors(const Process& process);

// Calls `visit` with each new number of bytes, in time order for each gauge.
void for_each_memory_level(const Process& process,
                           const std::function<void(Gauge, Time, int64_t bytes)>& visit);

}  // namespace gpuinject::analyze
