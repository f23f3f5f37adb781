// Edits to one process's timeline, for the replay to apply.
#pragma once

#include <array>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

class Edits {
 public:
  enum CallEdit : uint8_t {
    kNoWait = 1,        // it returns without waiting for the GPU
    kNoCall = 2,        // it takes no time at all; its work still runs, unless that is removed too
    kNoGapBefore = 4,   // the host time since the previous call is gone
    kNoDriverTime = 8,  // it returns as soon as the work that it waits for has ended
  };
  enum OperationEdit : uint8_t {
    kRemoved = 1,
    kPrompt = 2,  // it starts as soon as it can, as a graph's node does
    kFreeOfLegacyStream = 4,
  };

  // Time taken out of each call of a kind, and from between the nodes of a graph.
  struct Discounts {
    std::array<Time, static_cast<size_t>(CallKind::kOther) + 1> calls{};
    Time graph_node = 0;
  };

  explicit Edits(const Process& process)
      : call_count_(process.calls.size()), operation_count_(process.operations.size()) {}

  void edit_call(Index call, uint8_t edits) {
    calls_.resize(call_count_);
    calls_[call] |= edits;
  }
  void edit_operation(Index operation, uint8_t edits) {
    operations_.resize(operation_count_);
    operations_[operation] |= edits;
  }
  void scale_operation(Index operation, double factor) {
    factors_.resize(operation_count_, 1);
    factors_[operation] *= static_cast<float>(factor);
  }
  void remove_host_time(const IntervalSet& time) { host_time_ = host_time_ | time; }
  void set_discounts(const Discounts& discounts) { discounts_ = discounts; }
  // Adds the edits of another change, except its discounts.
  void add(const Edits& other);

  uint8_t call_edits(Index call) const { return calls_.empty() ? 0 : calls_[call]; }
  uint8_t operation_edits(Index operation) const { return operations_.empty() ? 0 : operations_[operation]; }
  // What becomes of its duration.
  double factor(Index operation) const {
    if ((operation_edits(operation) & kRemoved) != 0) return 0;
    return factors_.empty() ? 1 : factors_[operation];
  }
  const IntervalSet& removed_host_time() const { return host_time_; }
  const Discounts& discounts() const { return discounts_; }

 private:
  size_t call_count_;
  size_t operation_count_;
  BigVector<uint8_t> calls_;  // each of these is empty until it is used
  BigVector<uint8_t> operations_;
  BigVector<float> factors_;
  IntervalSet host_time_;
  Discounts discounts_;
};

}  // namespace gpuinject::analyze
