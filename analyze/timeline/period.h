#pragma once

#include <cstdint>

#include "analyze/trace/events.h"

namespace gpuinject::analyze {

// One thing that the host did: a launch, a copy or a wait.
struct Token {
  Time end = 0;  // of its call
  uint32_t symbol = 0;
  bool waits = false;
};

// Where each repetition of the main loop begins in `tokens`, and then where the last ends. Empty if there is
// none.
BigVector<Index> find_period(const BigVector<Token>& tokens);

}  // namespace gpuinject::analyze
