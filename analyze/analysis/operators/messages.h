// The collectives whose sizes are known, and how fast their data moved.
#pragma once

#include <string>
#include <vector>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct Messages {
  std::string collective;
  int64_t bytes = 0;  // of the whole result
  int64_t ranks = kUnknown;
  int64_t communicator = kUnknown;
  int64_t calls = 0;  // these two in all processes
  Time total = 0;
  Time typical = 0;  // the median in the process where that is least, since the others wait for that one

  double bytes_per_second() const;
  // What each link carries, which can be held against its speed.
  double bus_bytes_per_second() const;
};

// The longest first.
std::vector<Messages> messages_of(const Trace& trace);

}  // namespace gpuinject::analyze
