#pragma once

#include "analyze/base/big_vector.h"
#include "analyze/model/events.h"

namespace gpuinject::analyze {

// Whether a call waits or copies between host and GPU, and if its stack tells, where.
enum class Exchange : uint8_t { kNone, kSomewhere, kInsideModel, kOutsideModel };

// One thing that the host did: a launch, a copy or a wait.
struct Token {
  Time end = 0;  // of its call
  uint32_t symbol = 0;
  uint32_t weight : 21 = 1;  // a graph's launch weighs as much as its kernels
  Exchange exchange : 2 = Exchange::kNone;
  bool sets_up : 1 = false;  // it may be a trial of a compiler or a tuner, and so is no evidence of a loop
  uint32_t stream : 8 = 0;   // enough of its index to tell neighbours apart
};

struct Period {
  BigVector<Index> cuts;   // where each repetition begins, and then where the last ends; empty with no loop
  bool exchanges = false;  // whether the repetitions do, and not only inside a model

  size_t repetitions() const { return cuts.empty() ? 0 : cuts.size() - 1; }
};

// The main loop of `tokens`, whose symbols are below `symbols`.
Period find_period(const BigVector<Token>& tokens, size_t symbols);

}  // namespace gpuinject::analyze
