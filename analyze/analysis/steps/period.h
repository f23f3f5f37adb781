#pragma once

#include <cstdint>

#include "analyze/model/events.h"

namespace gpuinject::analyze {

// A loop quicker than this is taken for the inside of a step, if there is a loop around it.
inline constexpr Time kShortestLikelyStep = 500 * kMicrosecond;

// One thing that the host did: a launch, a copy or a wait.
struct Token {
  Time end = 0;  // of its call
  uint32_t symbol = 0;
  bool waits = false;
  // How much came before it. A graph launch weighs as much as its kernels, and anything else 1.
  int64_t weight_before = 0;
};

// Where each repetition of the main loop begins in `tokens`, and then where the last ends. Empty if there is
// none.
BigVector<Index> find_period(const BigVector<Token>& tokens);

}  // namespace gpuinject::analyze
