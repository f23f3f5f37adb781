// The steps of a program that does not mark them.
#pragma once

#include "analyze/analysis/timeline/timeline.h"

namespace gpuinject::analyze {

// Where modules are loaded in quick succession, or a range says that XLA compiles. Work there may be the
// trials of a compiler or a tuner.
IntervalSet time_loading_code(const Trace& trace, const Process& process);

// The repetitions of the main loop of `part`. Each begins when the last call of the one before it has
// returned, so that it holds the host work that prepares its first launch.
BigVector<Interval> periodic_steps(const Trace& trace, const Process& process, const Waits& waits,
                                   const IntervalSet& set_up, Interval part);

}  // namespace gpuinject::analyze
