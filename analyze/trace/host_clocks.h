#pragma once

#include "analyze/trace/trace.h"

namespace gpuinject::analyze {

// Hosts' wall clocks disagree, which would make each GPU look idle at one end of the run. This moves the
// records of hosts that share collectives onto the clock that is furthest ahead, and returns the longest
// move.
Time align_host_clocks(Trace& trace);

}  // namespace gpuinject::analyze
