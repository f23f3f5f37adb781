// Losses that the records themselves show, whether or not the tracer knew of them.
#pragma once

#include "analyze/model/reading/record_reader.h"
#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// Far more than the clocks of host and GPU differ by.
inline constexpr Time kLargestClockError = 200 * kMillisecond;
// Marks an operation whose times are to be set aside.
inline constexpr Time kImpossibleEnd = kForever + 1;

// Moves work whose times cannot be true to Process::untimed. The work must have been given its calls.
void set_impossible_times_aside(Process& process, const BigVector<LooseSync>& syncs);

// Adds the holes, the stretches with lost calls and their losses to a process that is linked.
void find_losses(const Trace& trace, Process& process, const BigVector<Interval>& waits_without_call);

}  // namespace gpuinject::analyze
