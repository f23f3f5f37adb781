#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// What had been queued on each stream, GPU and event, for a sweep through a process's calls in order. This is
// where CUDA's rules of order are kept.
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
  Index last_on_stream(Index stream) const { return streams_[stream].last; }
  Index last_on_gpu(Index gpu) const { return gpus_[gpu]; }
  Index last_before_event(const SyncTarget& target) const;
  // What an event, or the other branches of a graph, hold this stream behind.
  Index holding_back(Index stream) const {
    return later(streams_[stream].held, streams_[stream].context->held);
  }
  // The legacy stream follows all blocking streams of its context, and they follow it.
  Index holding_back_implicitly(Index stream) const;
  // What the next thing to be queued on the stream must follow.
  Index ahead_on(Index stream) const;

  bool knows_event(const SyncTarget& target) const { return events_.contains(target.event); }
  // Whichever of two operations ends later. Either may be kNone.
  Index later(Index left, Index right) const;

 private:
  struct Context {
    Index legacy = kNone;
    Index blocking = kNone;
    Index held = kNone;
  };
  struct Queue {
    Context* context = nullptr;
    Index last = kNone;
    Index held = kNone;
  };

  void apply(const SyncTarget& target);
  void hold(Index stream, Index behind);

  const Process& process_;
  Index queued_ = 0;
  size_t next_target_ = 0;
  std::map<int64_t, Context> contexts_;
  std::vector<Queue> streams_;
  std::vector<Index> gpus_;
  std::unordered_map<int64_t, Index> events_;
};

}  // namespace gpuinject::analyze
