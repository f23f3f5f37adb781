// What the hardware counters say about each kernel: how near it comes to the GPU's peaks, and what limits it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct KernelLimit {
  // Each unit's share of its peak, or NaN where the chip did not count it.
  std::array<double, schema::kGpuUnits> shares{};
  std::string_view word;     // such as "memory", "access" or "latency"
  std::string_view busiest;  // the unit that is nearest to its peak, in words
  double nearest = 0;        // its share

  double memory() const { return shares[schema::kDramRead] + shares[schema::kDramWrite]; }
  bool is_at_roof() const;
  bool has_poor_access() const { return word == "access"; }
};

// As in Trace::operation_names. Nothing for a kernel that the samples do not tell from its neighbours.
std::vector<std::optional<KernelLimit>> measure_kernel_limits(const Trace& trace);

bool has_counters(const Trace& trace);

}  // namespace gpuinject::analyze
