// Time in which no thread that submits work is in CUDA.
#pragma once

#include "analyze/analysis/timeline/timeline.h"

namespace gpuinject::analyze {

// The same as `set & IntervalSet(time)`, without a pass over a long set.
IntervalSet within(const IntervalSet& set, Interval time);

IntervalSet outside_cuda(const ProcessTimeline& timeline, const IntervalSet& window);

// The thread that a stretch of such time belongs to, and its calls on either side, which may be kNone.
struct HostContext {
  Index thread = 0;
  Index call_before = kNone;
  Index call_after = kNone;
};

// The process must have a thread.
HostContext host_context(const Process& process, Interval stretch);

}  // namespace gpuinject::analyze
