// The selected kernels, gathered by name or by launch configuration.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyze/model/occupancy.h"
#include "analyze/reports/distribution.h"

namespace gpuinject::analyze {

struct KernelGroup {
  Index name = 0;
  Index config = kNone;  // these two only by configuration
  Index gpu = kNone;
  Distribution run;
  Distribution launch;  // the call; a graph launch is divided among its operations
  Distribution queue;   // from the end of the call to the start, of those that started after it
};

// The longest in total first. One configuration on two models of GPU is two groups.
std::vector<KernelGroup> kernels_by_name(const Trace& trace);
std::vector<KernelGroup> kernels_by_config(const Trace& trace);

// "128×4": without trailing ones. Null where unknown.
Value shape_text(int64_t x, int64_t y, int64_t z);

}  // namespace gpuinject::analyze
