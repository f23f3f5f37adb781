// The part of the memory report that is about allocations.
#pragma once

#include "analyze/reports/place_rows.h"

namespace gpuinject::analyze {

// Adds the tables "allocations", "over_time" and "never_freed", and the places that allocate.
void add_allocation_tables(Report& report, const Places& places, PlaceRows& place_rows);

// A sum of sizes that stops at the largest integer, which those of a damaged trace would pass.
inline int64_t add_bytes(int64_t sum, int64_t bytes) {
  return sum + std::clamp<int64_t>(bytes, 0, INT64_MAX - sum);
}

}  // namespace gpuinject::analyze
