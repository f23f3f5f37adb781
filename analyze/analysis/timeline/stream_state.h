#pragma once

#include <unordered_map>
#include <vector>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// What had been queued on each stream, GPU and event, for a sweep through a process's calls in order.
class StreamState {
 public:
  StreamState(const Trace& trace, const Process& process);

  // Takes in all that was queued before this call, and returns the call's own target, if it has one.
  const SyncTarget* advance_to(Index call);
  // Takes in one operation. For a sweep that needs to see the state before each.
  void queue_next();
  // How many operations have been taken in.
  Index queued() const { return queued_; }

  // Each of these is the operation that ends last, or kNone.
  Index last_on_stream(Index stream) const { return streams_[stream]; }
  Index last_on_gpu(Index gpu) const { return gpus_[gpu]; }
  Index last_before_event(const SyncTarget& target) const;
  // What a wait for an event holds this stream behind.
  Index holding_back(Index stream) const { return held_behind_[stream]; }
  bool knows_event(const SyncTarget& target) const { return events_.contains(target.event); }

  // Whichever of two operations ends later. Either may be kNone.
  Index later(Index left, Index right) const;

 private:
  void apply(const SyncTarget& target);

  const Process& process_;
  Index queued_ = 0;
  size_t next_target_ = 0;
  std::vector<Index> streams_;
  std::vector<Index> held_behind_;
  std::vector<Index> gpus_;
  std::unordered_map<int64_t, Index> events_;
};

}  // namespace gpuinject::analyze
