// Memory that grows steadily while the program's loop runs.
#pragma once

#include <optional>
#include <vector>

#include "analyze/analysis/memory/levels.h"
#include "analyze/analysis/run.h"

namespace gpuinject::analyze {

struct Growth {
  Index process = 0;
  Gauge gauge;
  Interval time;      // in which it was measured, from one low point of the level to another
  int64_t steps = 0;  // in that time; 0 with no loop, or where some were not recorded
  int64_t rises = 0;
  int64_t bytes = 0;  // gained in that time
  double bytes_per_step = 0;
  double bytes_per_second = 0;
  int64_t peak_bytes = 0;       // the most that the process holds in this space
  int64_t capacity = kUnknown;  // of the GPU
  bool ran_out = false;
  bool follows_input = false;  // the work grows too, so the largest input will end it
  // Until the GPU is full at the latest: other processes, and what was allocated unrecorded, leave less.
  std::optional<Time> time_left;

  bool is_urgent() const;
};

// At most one for each process and memory space, the most pressing first.
std::vector<Growth> find_growth(const Run& run);

}  // namespace gpuinject::analyze
