#pragma once

#include <cstdint>

#include "schema/records.h"

namespace gpuinject::inject {

// For the trace's enums that follow CUPTI's numbers. A value that is newer than the format becomes 0,
// unknown.
template <auto kLast>
decltype(kLast) enum_up_to(uint32_t value) {
  return static_cast<decltype(kLast)>(value <= static_cast<uint32_t>(kLast) ? value : 0);
}

inline schema::MemoryKind memory_kind(uint32_t value) {
  return enum_up_to<schema::MemoryKind::kManagedStatic>(value);
}

inline int64_t unless_zero(uint64_t value) {
  return value != 0 ? static_cast<int64_t>(value) : schema::kUnknown;
}

// CUPTI marks an id that does not apply with all ones.
template <class Id>
int64_t unless_invalid(Id value) {
  return value != static_cast<Id>(-1) ? static_cast<int64_t>(value) : schema::kUnknown;
}

}  // namespace gpuinject::inject
