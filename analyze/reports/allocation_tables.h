// The part of the memory report that is about allocations.
#pragma once

#include "analyze/reports/place_rows.h"

namespace gpuinject::analyze {

// Adds the tables "allocations", "over_time" and "never_freed", and the places that allocate.
void add_allocation_tables(Report& report, const Places& places, PlaceRows& place_rows);

// The columns that name a process and its memory, and then `more`.
std::vector<Column> space_columns(const Trace& trace, std::initializer_list<Column> more);

}  // namespace gpuinject::analyze
