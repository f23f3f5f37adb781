// A stall is a run of waits on one thread with nothing launched between them, such as a poll, a wait and a
// blocking copy. Removing one of them would save nothing, so they are reported together.
#pragma once

#include <vector>

#include "analyze/analysis/timeline/waits.h"

namespace gpuinject::analyze {

struct Stall {
  Time start = 0;
  Time end = 0;
  Time waited = 0;
  Time gpu_work = 0;    // GPU time that passed during it
  Time idle_after = 0;  // GPU idle time from its start until the work launched after it begins
  Index first_wait = 0;
  Index last_wait = 0;
  Index thread = 0;
  Index awaited = kNone;     // the last kernel that it waited for, else the last operation
  Index small_copy = kNone;  // a small copy to or from the host that it made or waited for
};

// Sorted by start. Links the waits of each stall. `busy` has the busy time of each of the trace's GPUs.
BigVector<Stall> find_stalls(const Process& process, Waits& waits, const std::vector<IntervalSet>& busy);

template <class Visit>
void for_each_wait(const Waits& waits, const Stall& stall, Visit visit) {
  for (Index wait = stall.first_wait; wait != kNone; wait = waits.all[wait].next) visit(waits.all[wait]);
}

}  // namespace gpuinject::analyze
