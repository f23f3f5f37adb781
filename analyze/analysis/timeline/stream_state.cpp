#include "analyze/analysis/timeline/stream_state.h"

namespace gpuinject::analyze {

using schema::StreamKind;

StreamState::StreamState(const Trace& trace, const Process& process)
    : process_(process), gpus_(trace.gpus.size(), kNone) {
  for (const Stream& stream : process.streams) streams_.push_back({&contexts_[stream.context]});
}

Index StreamState::later(Index left, Index right) const {
  if (left == kNone || right == kNone) return std::min(left, right);
  return process_.operations[left].end > process_.operations[right].end ? left : right;
}

Index StreamState::holding_back_implicitly(Index stream) const {
  const StreamKind kind = process_.streams[stream].kind;
  const Context& context = *streams_[stream].context;
  return kind == StreamKind::kLegacyDefault ? context.blocking
         : kind == StreamKind::kBlocking    ? context.legacy
                                            : kNone;
}

Index StreamState::ahead_on(Index stream) const {
  const Stream& own = process_.streams[stream];
  if (own.id == kUnknown) return gpus_[own.gpu];
  return later(later(streams_[stream].last, holding_back(stream)), holding_back_implicitly(stream));
}

void StreamState::hold(Index stream, Index behind) {
  const Stream& own = process_.streams[stream];
  Queue& queue = streams_[stream];
  const auto raise = [&](Index& last) { last = later(last, behind); };
  raise(own.id == kUnknown ? queue.context->held : queue.held);
  if (own.kind == StreamKind::kLegacyDefault) raise(queue.context->legacy);
  if (own.kind == StreamKind::kBlocking) raise(queue.context->blocking);
}

void StreamState::queue_next() {
  const Index index = queued_++;
  const Operation& operation = process_.operations[index];
  if (!operation.uses_gpu()) return;
  Index& on_gpu = gpus_[process_.streams[operation.stream].gpu];
  on_gpu = later(on_gpu, index);
  hold(operation.stream, index);
  Queue& queue = streams_[operation.stream];
  queue = {queue.context, later(queue.last, index)};

  // A graph's branches are shown on streams of their own, and what follows the graph follows them all.
  const bool ends_graph =
      operation.in_graph && operation.call != kNone &&
      (queued_ == process_.operations.size() || process_.operations[queued_].call != operation.call);
  if (!ends_graph) return;
  const Index first = process_.calls[operation.call].first_operation;
  Index last = index;
  for (Index node = first; node < index; ++node) last = later(last, node);
  for (Index node = first; node <= index; ++node) hold(process_.operations[node].stream, last);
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
  if (target.records_event) {
    const Index ahead = ahead_on(target.stream);
    if (target.event != kUnknown) events_[target.event] = ahead;
    // An event in the legacy stream stands between the blocking streams, as work there does.
    if (process_.streams[target.stream].kind == StreamKind::kLegacyDefault) {
      Context& context = *streams_[target.stream].context;
      context.legacy = ahead;
    }
  } else if (target.kind == schema::SyncKind::kStreamWaitEvent) {
    hold(target.stream, last_before_event(target));
  }
}

Index StreamState::last_before_event(const SyncTarget& target) const {
  const auto found = events_.find(target.event);
  return found == events_.end() ? kNone : found->second;
}

}  // namespace gpuinject::analyze
