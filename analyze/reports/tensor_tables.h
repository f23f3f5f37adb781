// The part of the memory report that is about a framework's own allocations.
#pragma once

#include "analyze/analysis/places/places.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

// Adds the tables "tensors", "tensor_lines" and "tensor_modules".
void add_tensor_tables(Report& report, const Places& places);

}  // namespace gpuinject::analyze
