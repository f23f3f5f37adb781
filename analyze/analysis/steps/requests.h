// A server's requests where no range marks them: what a thread does between two waits for work.
#pragma once

#include "analyze/analysis/steps/steps.h"

namespace gpuinject::analyze {

struct Requests {
  BigVector<Step> all;       // by start; empty unless the process behaves like a server
  bool has_clients = false;  // a thread was seen to wait in a server's loop
};

Requests find_requests(const Places& places, const Process& process, const IntervalSet& set_up);

}  // namespace gpuinject::analyze
