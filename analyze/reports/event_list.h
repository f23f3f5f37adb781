// The selected records of all processes, in time order.
#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// GPU work, or a call.
struct Event {
  Time start = 0;  // for work with no times, when it was issued
  const Operation* operation = nullptr;
  Index process = 0;
  Index call = kNone;  // in EventList::calls
};

struct EventList {
  BigVector<Event> events;
  BigVector<Call> calls;
};

enum class EventKinds : uint8_t { kGpuWork, kCalls, kBoth };

EventList list_events(const Trace& trace, EventKinds kinds);

}  // namespace gpuinject::analyze
