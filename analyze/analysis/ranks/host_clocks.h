#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// Hosts' wall clocks disagree, which would make each GPU look idle at one end of the run. This moves the
// records of hosts that share collectives onto the clock that is furthest ahead. Returns whether any moved.
bool align_host_clocks(Trace& trace);

}  // namespace gpuinject::analyze
