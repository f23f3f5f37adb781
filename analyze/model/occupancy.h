// Theoretical occupancy, worked out here because the analyzer builds without the toolkit's cuda_occupancy.h.
#pragma once

#include <optional>
#include <string_view>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

enum class OccupancyLimit : uint8_t { kWarps, kBlocks, kRegisters, kSharedMemory };

struct Occupancy {
  double share = 0;  // of the warps that a multiprocessor can hold
  int64_t blocks_per_multiprocessor = 0;
  OccupancyLimit limit{};
  double waves = 0;  // how many times the grid fills the GPU
};

// "registers", "shared memory", "block count" or "warps".
std::string_view limit_name(OccupancyLimit limit);

// Empty where the trace lacks the GPU's properties or the launch's.
std::optional<Occupancy> theoretical_occupancy(const KernelConfig& config, const schema::Device& device);

}  // namespace gpuinject::analyze
