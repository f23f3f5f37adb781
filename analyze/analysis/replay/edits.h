// Edits to one process's timeline, for the replay to apply.
#pragma once

#include <memory>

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
    kPrompt = 2,  // it starts as soon as it can
    kFreeOfLegacyStream = 4,
    kInGraph = 8,     // the same as kPrompt, unless it was so late that something unknown must have held it
    kRewritten = 16,  // a fix has replaced it, so a later such fix finds nothing to speed up
  };

  // Time taken out of each call with the gap before it, and from between the nodes of a graph.
  struct Discounts {
    BigVector<int32_t> calls;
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
  void set_discounts(Discounts discounts) { discounts_ = std::make_shared<Discounts>(std::move(discounts)); }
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
  Time discount(Index call) const { return discounts_ ? discounts_->calls[call] : 0; }
  Time discount_of_graph_node() const { return discounts_ ? discounts_->graph_node : 0; }
  bool shortens_gpu_work() const;

 private:
  size_t call_count_;
  size_t operation_count_;
  BigVector<uint8_t> calls_;  // each of these is empty until it is used
  BigVector<uint8_t> operations_;
  BigVector<float> factors_;
  IntervalSet host_time_;
  std::shared_ptr<const Discounts> discounts_;
};

}  // namespace gpuinject::analyze
