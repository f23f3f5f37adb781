// A profiler with a schedule writes a file for each window in which it records.
#pragma once

#include <string>
#include <vector>

#include "analyze/sources/load_file.h"

namespace gpuinject::analyze {

// Replaces imports that hold the same processes at different times with one trace, in which each is a
// capture.
void join_profiling_windows(std::vector<LoadedTrace>& traces, std::vector<std::string>& notices);

}  // namespace gpuinject::analyze
