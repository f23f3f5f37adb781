#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// Gives an end to the nested ranges that have none. Needs the process's span.
void close_open_ranges(const Trace& trace, Process& process);

}  // namespace gpuinject::analyze
