// Quantities that change over time, for drawing.
#pragma once

#include <functional>
#include <string>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// Calls `visit` in time order with each new number of operations that were issued to a device and have not
// ended.
void for_each_queue_depth(const Process& process,
                          const std::function<void(int64_t device, Time time, int64_t depth)>& visit);

struct HardwareTrack {
  int64_t device = 0;
  std::string_view name;  // such as "tensor cores"
  std::string_view unit;  // "%" of a peak, "MHz", "W" or "°C"
  struct Level {
    Time from = 0;
    double value = 0;
  };
  BigVector<Level> levels;  // each holds until the next
};

// The counters and clocks that were sampled in the process's window.
std::vector<HardwareTrack> hardware_tracks(const Process& process);

}  // namespace gpuinject::analyze
