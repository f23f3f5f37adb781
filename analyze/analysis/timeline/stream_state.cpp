#include "analyze/analysis/timeline/stream_state.h"

namespace gpuinject::analyze {

StreamState::StreamState(const Trace& trace, const Process& process)
    : process_(process),
      streams_(process.streams.size(), kNone),
      held_behind_(process.streams.size(), kNone),
      gpus_(trace.gpus.size(), kNone) {}

Index StreamState::later(Index left, Index right) const {
  if (left == kNone || right == kNone) return std::min(left, right);
  return process_.operations[left].end > process_.operations[right].end ? left : right;
}

void StreamState::queue_next() {
  const Index stream = process_.operations[queued_].stream;
  Index& on_gpu = gpus_[process_.streams[stream].gpu];
  on_gpu = later(on_gpu, queued_);
  streams_[stream] = later(streams_[stream], queued_);
  held_behind_[stream] = kNone;
  ++queued_;
}

const SyncTarget* StreamState::advance_to(Index call) {
  const Time start = process_.calls[call].start;
  const auto precedes = [&](const Operation& operation) {
    return operation.call == kNone ? operation.issued < start : operation.call < call;
  };
  while (queued_ < process_.operations.size() && precedes(process_.operations[queued_])) queue_next();
  const SyncTarget* own = nullptr;
  for (; next_target_ < process_.sync_targets.size() && process_.sync_targets[next_target_].call <= call;
       ++next_target_) {
    const SyncTarget& target = process_.sync_targets[next_target_];
    apply(target);
    if (target.call == call) own = &target;
  }
  return own;
}

// A wait for an event means its latest recording, which in a sweep in call order is the one last seen.
void StreamState::apply(const SyncTarget& target) {
  if (target.records_event && target.event != kUnknown) {
    events_[target.event] = later(streams_[target.stream], held_behind_[target.stream]);
  } else if (target.kind == schema::SyncKind::kStreamWaitEvent) {
    held_behind_[target.stream] = later(held_behind_[target.stream], last_before_event(target));
  }
}

Index StreamState::last_before_event(const SyncTarget& target) const {
  const auto found = events_.find(target.event);
  return found == events_.end() ? kNone : found->second;
}

}  // namespace gpuinject::analyze
