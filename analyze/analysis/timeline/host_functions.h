#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// The program's functions that held a stream, by start. Most versions of CUPTI do not record them, and then
// each is told from how late the work or the wait behind it was.
BigVector<HostFunction> find_host_functions(const Trace& trace, const Process& process);

}  // namespace gpuinject::analyze
