// Stack samples and thread states, joined.
#pragma once

#include <map>
#include <optional>

#include "analyze/analysis/places/places.h"

namespace gpuinject::analyze {

// All that is known of one thread at one moment.
struct Sight {
  Index stack = kNone;
  std::optional<schema::HostState> state;
  Index holder = kNone;  // of the GIL
};
using Sights = std::map<Time, Sight>;

// By thread.
std::map<Index, Sights> sights_in(const Process& process, Interval time);

Activities innermost_activities(const Places& places, Index stack);
// Where no state was recorded, the innermost frame may tell it.
schema::HostState state_of(const Places& places, const Sight& sight);
// For a thread that waits for a lock. Inside a library, a Python thread is waiting for that library's own
// threads instead.
bool is_own_lock(const Places& places, const Sight& sight);
// kAwaitsWork and kServes, for a thread that is blocked in a queue or in a server's loop; else 0.
Activities wait_for_work(const Places& places, const Sight& sight);

}  // namespace gpuinject::analyze
