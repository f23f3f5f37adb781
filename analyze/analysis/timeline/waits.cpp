#include "analyze/analysis/timeline/waits.h"

#include <optional>

#include "analyze/analysis/timeline/stream_state.h"
#include "analyze/analysis/timeline/thread_waits.h"

namespace gpuinject::analyze {
namespace {

struct Blocking {
  WaitKind kind{};
  Index awaited = kNone;
};

bool all_launches_block(const Process& process) {
  int64_t launches = 0;
  int64_t outlasting = 0;
  for (const Operation& operation : process.operations) {
    if (operation.call == kNone || process.kind_of(process.calls[operation.call]) != CallKind::kLaunch)
      continue;
    ++launches;
    outlasting += operation.end < process.calls[operation.call].end ? 1 : 0;
  }
  return launches >= kFewestBlockingLaunches && outlasting * 100 >= launches * 98;
}

IntervalSet reported_full_queue(const Process& process) {
  IntervalSet full;
  for (const Overhead& overhead : process.overheads) {
    if (overhead.kind == schema::OverheadKind::kCommandBufferFull)
      full.extend({overhead.start, overhead.end});
  }
  return full;
}

class WaitFinder {
 public:
  WaitFinder(const Trace& trace, const Process& process, const Completions& completions,
             const IntervalSet& host_functions)
      : trace_(trace),
        process_(process),
        completions_(completions),
        host_functions_(host_functions),
        streams_(trace, process),
        polls_(process),
        launches_block_(all_launches_block(process)),
        full_queue_(reported_full_queue(process)),
        launched_before_(trace.operation_names.size()) {
    for (const Stream& stream : process.streams) {
      if (std::find(gpus_.begin(), gpus_.end(), stream.gpu) == gpus_.end()) gpus_.push_back(stream.gpu);
    }
  }

  BigVector<Wait> find() {
    BigVector<Wait> waits;
    for (Index index = 0; index < process_.calls.size(); ++index) {
      const Call& call = process_.calls[index];
      const CallKind kind = process_.kind_of(call);
      if (kind == CallKind::kGetter) continue;
      const SyncTarget* target = streams_.advance_to(index);
      if (kind == CallKind::kPoll) {
        polls_.add(index, awaited_by(call, target), waits);
        continue;
      }
      polls_.end(process_.thread_of(call), waits);
      if (const std::optional<Blocking> blocking = examine(call, kind, target))
        waits.push_back(wait_of(index, *blocking));
    }
    for (Index thread = 0; thread < process_.threads.size(); ++thread) polls_.end(thread, waits);
    return waits;
  }

 private:
  Time end_of(Index operation) const {
    return operation == kNone ? -kForever : process_.operations[operation].end;
  }
  bool ended_by_return(Index operation, const Call& call) const {
    return end_of(operation) <= call.end + kClockTolerance;
  }
  Index last_ended(const Call& call) const {
    return completions_.last_by(call.end + kClockTolerance, streams_.queued());
  }

  Wait wait_of(Index index, Blocking blocking) const {
    const Call& call = process_.calls[index];
    Time released = std::max(call.start, end_of(blocking.awaited));
    if (const Interval* function = host_functions_.first_ending_after(call.end - kWakeUpAllowance);
        function != host_functions_.end() && function->end <= call.end)
      released = std::max(released, function->end);
    // Copying out of the staging buffer belongs to the copy. A free or a load has its own work to do
    // afterwards.
    const bool has_own_work =
        blocking.kind == WaitKind::kAllocation || blocking.kind == WaitKind::kModuleLoad;
    const bool copies = blocking.kind == WaitKind::kBlockingCopy || blocking.kind == WaitKind::kPageableCopy;
    const Time end = copies ? call.end : std::min(call.end, released + (has_own_work ? 0 : kWakeUpAllowance));
    return {call.start, end, index,        index, blocking.awaited, process_.thread_of(call),
            kNone,      1,   blocking.kind};
  }

  Index awaited_by(const Call& call, const SyncTarget* target) const {
    Index awaited = kNone;
    if (target != nullptr && target->kind == schema::SyncKind::kStream) {
      // Waiting for a stream queues nothing on it, so a blocking stream does not wait for the legacy one
      // here.
      const bool is_legacy = process_.streams[target->stream].kind == schema::StreamKind::kLegacyDefault;
      awaited = is_legacy ? streams_.ahead_on(target->stream)
                          : streams_.later(streams_.last_on_stream(target->stream),
                                           streams_.holding_back(target->stream));
    } else if (target != nullptr && target->kind == schema::SyncKind::kEvent &&
               streams_.knows_event(*target)) {
      awaited = streams_.last_before_event(*target);
    } else {
      return last_ended(call);
    }
    // Other tools do not record all that orders streams, and nobody records a wait for a value in memory.
    const bool explained = call.end - std::max(call.start, end_of(awaited)) <= kWakeUpAllowance;
    return explained && ended_by_return(awaited, call) ? awaited : last_ended(call);
  }

  // The last operation on a GPU whose queued work had all ended when the call returned.
  Index drained_by(const Call& call) const {
    Index drained = kNone;
    for (const Index gpu : gpus_) {
      if (ended_by_return(streams_.last_on_gpu(gpu), call))
        drained = streams_.later(drained, streams_.last_on_gpu(gpu));
    }
    return drained;
  }

  std::optional<Blocking> examine(const Call& call, CallKind kind, const SyncTarget* target) {
    const CallName& name = trace_.name_of(process_, call);
    if (name.synchronizes()) return Blocking{WaitKind::kExplicit, awaited_by(call, target)};
    if (call.first_operation != kNone) {
      if (auto blocking = examine_copy(call, name)) return blocking;
      if (auto blocking = examine_submission(call, kind)) return blocking;
    }
    // These wait for the whole GPU whether or not it happens to be busy.
    const bool barrier =
        kind == CallKind::kFree && !name.asynchronous && name.name.find("Free") != std::string::npos;
    if (barrier && drained_by(call) != kNone) return Blocking{WaitKind::kAllocation, drained_by(call)};
    return examine_unexpected(call, kind);
  }

  std::optional<Blocking> examine_copy(const Call& call, const CallName& name) const {
    const Index own = call.first_operation + process_.operations_of(call).size() - 1;
    const Operation& copy = process_.operations[own];
    if (!copy.uses_gpu()) {
      const Index ahead = streams_.ahead_on(copy.stream);
      return Blocking{name.asynchronous ? WaitKind::kOther : WaitKind::kBlockingCopy,
                      ended_by_return(ahead, call) ? ahead : kNone};
    }
    if (name.kind != CallKind::kCopy || !copy.crosses_bus()) return {};
    const bool memory_unknown =
        copy.src_kind == MemoryKind::kUnknown || copy.dst_kind == MemoryKind::kUnknown;
    const bool outlasts_copy = ended_by_return(own, call);
    if (name.asynchronous && !copy.is_pageable_copy() && !(memory_unknown && copy.end <= call.end)) return {};
    const WaitKind kind = name.asynchronous ? WaitKind::kPageableCopy : WaitKind::kBlockingCopy;
    // A small upload returns once it is staged, unless it first has to drain its stream.
    const bool staged = name.asynchronous && copy.copies_from_host() && call.duration() < kWakeUpAllowance;
    if (staged) return {};
    if (outlasts_copy) return Blocking{kind, own};
    const Index previous = streams_.ahead_on(copy.stream);
    return Blocking{kind, ended_by_return(previous, call) ? previous : kNone};
  }

  std::optional<Blocking> examine_submission(const Call& call, CallKind kind) {
    const bool first_launch = !launched_before_[process_.operations[call.first_operation].name];
    launched_before_[process_.operations[call.first_operation].name] = true;
    if (launches_block_ && kind == CallKind::kLaunch && ended_by_return(call.first_operation, call)) {
      return Blocking{WaitKind::kBlockingLaunch, call.first_operation};
    }
    if (call.duration() < kShortestBlockedLaunch) return {};
    if (queue_is_deep(call) || full_queue_.overlap(call.interval()) > 0) {
      const Index making_room = last_ended(call);
      // Launching a graph takes long even with room in the queue.
      const bool held =
          kind != CallKind::kGraphLaunch || call.duration() > 2 * quickest_graph_launch_ns(call);
      if (held && end_of(making_room) > call.start) return Blocking{WaitKind::kFullQueue, making_room};
    }
    if (kind == CallKind::kGraphLaunch) quickest_graph_launch_ns(call);
    if (!first_launch || kind != CallKind::kLaunch) return {};
    const Index drained = drained_by(call);
    if (end_of(drained) > call.start + kShortestUnexpectedWait)
      return Blocking{WaitKind::kModuleLoad, drained};
    if (call.duration() >= kShortestLazyLoad) return Blocking{WaitKind::kModuleLoad};
    return {};
  }

  // A launch is also slow from cold caches, so depth alone counts only where the source does not report a
  // full queue.
  bool queue_is_deep(const Call& call) const {
    const size_t depth =
        process_.info.source == "gpuinject" ? kQueueDepth - kQueueDepth / 8 : kShallowestFullQueue;
    const size_t ended = completions_.count_by(call.end);
    if (streams_.queued() < ended + depth) return false;
    // The nodes of one graph do not fill the queue.
    size_t launches = 0;
    for (Index next = streams_.queued(); next > ended && launches < kFewestQueuedLaunches; ++launches) {
      const Index own = process_.operations[next - 1].call;
      next = own == kNone ? next - 1 : process_.calls[own].first_operation;
    }
    return launches == kFewestQueuedLaunches;
  }

  // Among the launches so far of graphs of this size, this one included.
  Time quickest_graph_launch_ns(const Call& call) {
    Time& quickest =
        quickest_graph_launches_.try_emplace(process_.operations_of(call).size(), kForever).first->second;
    return quickest = std::min(quickest, call.duration());
  }

  std::optional<Blocking> examine_unexpected(const Call& call, CallKind kind) const {
    if (call.duration() < kShortestUnexpectedWait) return {};
    const Index drained = drained_by(call);
    if (end_of(drained) < call.start + kShortestUnexpectedWait) return {};
    // A slow call that merely happens to outlast a kernel goes on for long after it.
    const bool prompt = call.end - end_of(drained) <= std::max(kWakeUpAllowance, call.duration() / 10);
    const bool allocates = kind == CallKind::kAllocate || kind == CallKind::kFree;
    if (kind == CallKind::kModuleLoad) return Blocking{WaitKind::kModuleLoad, drained};
    if (allocates && (prompt || trace_.name_of(process_, call).pins_memory))
      return Blocking{WaitKind::kAllocation, drained};
    if (prompt) return Blocking{WaitKind::kOther, drained};
    return {};
  }

  const Trace& trace_;
  const Process& process_;
  const Completions& completions_;
  const IntervalSet& host_functions_;
  StreamState streams_;
  PollRuns polls_;
  const bool launches_block_;
  const IntervalSet full_queue_;
  std::vector<bool> launched_before_;
  std::vector<Index> gpus_;
  std::unordered_map<size_t, Time> quickest_graph_launches_;
};

}  // namespace

std::string_view wait_kind_name(WaitKind kind) {
  constexpr std::string_view kNames[] = {"explicit",        "polling",    "handed_off",  "blocking_copy",
                                         "pageable_copy",   "allocation", "module_load", "full_queue",
                                         "blocking_launch", "other"};
  return kNames[static_cast<size_t>(kind)];
}

Waits find_waits(const Trace& trace, const Process& process, const Completions& completions,
                 const IntervalSet& host_functions) {
  Waits waits{WaitFinder(trace, process, completions, host_functions).find(),
              BigVector<Index>(process.calls.size(), kNone)};
  for (Wait& wait : waits.all) recognise_hand_off(process, wait);
  add_waits_for_host_functions(process, waits.all);
  sort_nearly_sorted(waits.all, [](const Wait& left, const Wait& right) {
    return std::pair(left.start, left.call) < std::pair(right.start, right.call);
  });
  for (Index index = 0; index < waits.all.size(); ++index) {
    const Wait& wait = waits.all[index];
    waits.of_call[wait.call] = index;
    for (Index call = wait.call + 1; call <= wait.last_call; ++call) {
      if (process.thread_of(process.calls[call]) == wait.thread) waits.of_call[call] = index;
    }
  }
  return waits;
}

}  // namespace gpuinject::analyze
