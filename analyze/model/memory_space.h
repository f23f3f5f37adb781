// The memory that an allocation counts towards: a GPU's, by its number, or one of these constants.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// A module's variables live as long as it does: the program neither allocates nor frees them.
inline constexpr int32_t kStaticSpace = INT32_MAX - 2;
inline constexpr int32_t kPinnedSpace = INT32_MAX - 1;
inline constexpr int32_t kManagedSpace = INT32_MAX;

inline int32_t space_of(const Allocation& allocation) {
  const MemoryKind kind = allocation.memory_kind;
  if (kind == MemoryKind::kPinned || kind == MemoryKind::kPageable) return kPinnedSpace;
  if (kind == MemoryKind::kManaged) return kManagedSpace;
  if (kind == MemoryKind::kDeviceStatic || kind == MemoryKind::kManagedStatic) return kStaticSpace;
  return std::clamp(allocation.device, 0, kStaticSpace - 1);
}

inline int32_t space_of(const Tensor& tensor) { return std::clamp(tensor.device, 0, kStaticSpace - 1); }

// A sum of sizes that stops at the largest integer, which those of a damaged trace would pass.
inline int64_t add_bytes(int64_t sum, int64_t bytes) {
  return sum + std::clamp<int64_t>(bytes, 0, INT64_MAX - sum);
}

inline std::string space_name(int32_t space) {
  if (space == kStaticSpace) return "module variables";
  if (space == kPinnedSpace) return "pinned";
  return space == kManagedSpace ? "managed" : fmt::format("GPU {}", space);
}

}  // namespace gpuinject::analyze
