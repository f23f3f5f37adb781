#pragma once

#include <functional>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct WorkTotals {
  int64_t operations = 0;
  int64_t kernels = 0;
  Time gpu_time = 0;    // the sum of their durations
  Interval projection;  // from the start of the first to the end of the last
};

// The selected GPU work that a range's thread launched inside it, nested ranges included.
struct RangeWork : WorkTotals {
  Index thread = 0;
  Index range = 0;  // in that thread's ranges
};

// For each thread, the selected operations that it launched, in that order.
std::vector<BigVector<Index>> launched_by_thread(const Process& process);

// Visits every range, thread by thread and in the order of Thread::ranges.
void for_each_range_work(const Process& process, const std::function<void(const RangeWork&)>& visit);

}  // namespace gpuinject::analyze
