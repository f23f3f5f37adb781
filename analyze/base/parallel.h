#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>

namespace gpuinject::analyze {

// Calls `work` with 0 to count - 1, on the cores that are free. The first exception is rethrown. Uses may
// nest.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

void in_parallel(std::initializer_list<std::function<void()>> jobs);

}  // namespace gpuinject::analyze
