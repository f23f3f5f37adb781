#pragma once

#include <cstdint>
#include <functional>

#include "inject/stacks/calling_thread.h"

namespace gpuinject::inject {

// Until sampling stops: whenever the process has made no CUDA call for a while, samples the Python frames of
// the threads that made the earlier ones. It reads their memory from outside, so they are never interrupted.
void sample_host(Sampling& sampling, const std::function<int64_t()>& trace_time_ns);

}  // namespace gpuinject::inject
