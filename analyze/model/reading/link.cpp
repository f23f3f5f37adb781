#include "analyze/model/reading/link.h"

#include <tuple>

#include "analyze/base/parallel.h"
#include "analyze/model/reading/losses.h"
#include "analyze/model/reading/nest_ranges.h"
#include "analyze/model/reading/open_ranges.h"
#include "schema/call_run.h"

namespace gpuinject::analyze {
namespace {

// Finds calls by correlation id; quickly, where the ids are asked for nearly in order.
class CallFinder {
 public:
  explicit CallFinder(const Process& process) {
    entries_.reserve(process.calls.size());
    for (Index index = 0; index < process.calls.size(); ++index) {
      const int64_t id = process.calls[index].correlation_id;
      if (id != kUnknown) entries_.push_back({id, index});
    }
    // Where nested calls share an id, the outer one comes last, so that it is the one found.
    sort_nearly_sorted(entries_, [](const Entry& left, const Entry& right) {
      return std::tie(left.id, right.call) < std::tie(right.id, left.call);
    });
  }

  Index find(int64_t id) {
    const Entry* entry = last_up_to(id);
    return entry != nullptr && entry->id == id ? entry->call : kNone;
  }

  // The call with this id, else the one with the next lower id.
  Index find_nearest(int64_t id) {
    const Entry* entry = last_up_to(id);
    return entry != nullptr ? entry->call : kNone;
  }

 private:
  struct Entry {
    int64_t id;
    Index call;
  };

  const Entry* last_up_to(int64_t id) {
    constexpr size_t kNearby = 32;
    const Entry* first = entries_.begin() + (hint_ > kNearby ? hint_ - kNearby : 0);
    const Entry* last = entries_.begin() + std::min(hint_ + kNearby, entries_.size());
    if (first == last || first->id > id) first = entries_.begin();
    if (first == last || last[-1].id <= id) last = entries_.end();
    const Entry* after =
        std::partition_point(first, last, [id](const Entry& entry) { return entry.id <= id; });
    hint_ = after - entries_.begin();
    return after == entries_.begin() ? nullptr : after - 1;
  }

  BigVector<Entry> entries_;
  size_t hint_ = 0;
};

void sort_calls(BigVector<Call>& calls) {
  sort_nearly_sorted(calls, [](const Call& left, const Call& right) {
    return std::tie(left.start, right.end, left.correlation_id, left.site) <
           std::tie(right.start, left.end, right.correlation_id, right.site);
  });
}

// Nsight Systems records no call for a poll, only what it asked about. Returns whether there were such polls.
bool infer_polls(Process& process, BigVector<LooseSync>& syncs, CallFinder& finder) {
  sort_nearly_sorted(syncs, [](const LooseSync& left, const LooseSync& right) {
    return left.correlation_id < right.correlation_id;
  });
  std::vector<Index> sites(process.threads.size(), kNone);
  const size_t recorded = process.calls.size();
  Index follows = kNone;
  for (const LooseSync& sync : syncs) {
    const Index before = finder.find_nearest(sync.correlation_id);
    if (sync.end == kUnknown || sync.target.kind == schema::SyncKind::kStreamWaitEvent || before == kNone)
      continue;
    if (process.calls[before].correlation_id == sync.correlation_id || process.calls[before].end > sync.start)
      continue;
    Call& last = process.calls.back();
    if (before == follows && sync.start >= last.end &&
        sync.start - last.end <= schema::kLongestPauseBetweenPollsNs) {
      last.end = sync.end;
      ++last.polls;
      continue;
    }
    const Index thread = process.thread_of(process.calls[before]);
    if (sites[thread] == kNone) {
      sites[thread] = process.sites.size();
      process.sites.push_back({thread, kInferredPollName, kUnknown, CallKind::kPoll});
    }
    process.calls.push_back({sync.start, sync.end, sync.correlation_id, sites[thread], kNone, kNone, 1});
    follows = before;
  }
  return process.calls.size() > recorded;
}

void link_operations(Process& process, const BigVector<LooseSync>& syncs, CallFinder& finder) {
  for (BigVector<Operation>* operations : {&process.operations, &process.untimed}) {
    for (Operation& operation : *operations) {
      operation.call = finder.find(operation.correlation_id);
      if (operation.call == kNone) continue;
      const Call& call = process.calls[operation.call];
      operation.issued = call.start;
      process.threads[process.thread_of(call)].submits_work = true;
    }
  }
  set_impossible_times_aside(process, syncs);
  sort_nearly_sorted(process.operations, [](const Operation& left, const Operation& right) {
    return std::tie(left.issued, left.call, left.start, left.stream, left.end, left.name) <
           std::tie(right.issued, right.call, right.start, right.stream, right.end, right.name);
  });
  for (Index index = process.operations.size(); index-- > 0;) {
    const Index call = process.operations[index].call;
    if (call != kNone) process.calls[call].first_operation = index;
  }
}

void link_origins(Process& process, CallFinder& finder) {
  for (BigVector<Operation>* operations : {&process.operations, &process.untimed}) {
    for (Operation& operation : *operations) {
      if (operation.origin == kNone) continue;
      const auto& changes = process.node_origins[operation.origin];
      const auto later = std::ranges::upper_bound(changes, std::pair(operation.issued, kNone));
      operation.origin = (later == changes.begin() ? later : later - 1)->second;
    }
  }
  for (const CallOrigin& launch : process.call_origins) {
    const Index call = finder.find(launch.correlation_id);
    if (call == kNone) continue;
    const Call& launching = process.calls[call];
    for (size_t index = 0; index < process.operations_of(launching).size(); ++index)
      process.operations[launching.first_operation + index].origin = launch.origin;
  }
  process.call_origins = {};
  process.node_origins = {};
}

// Only the first of a run of polls can be found among the calls.
IntervalSet ids_of_packed_calls(const Process& process) {
  BigVector<Interval> ids;
  for (const PackedRun& run : process.packed_runs) {
    if (run.count == 0) continue;
    const auto last = schema::PackedCall::load(
        &process.packed_bytes[run.first_byte + (run.count - 1) * schema::PackedCall::kBytes]);
    ids.push_back({run.correlation_id, run.correlation_id + last.correlation_offset + 1});
  }
  return IntervalSet::union_of(std::move(ids));
}

// Returns the waits that have no call.
BigVector<Interval> link_details(Process& process, const BigVector<LooseSync>& syncs, CallFinder& finder) {
  const IntervalSet packed = ids_of_packed_calls(process);
  BigVector<Interval> without_call;
  for (const LooseSync& sync : syncs) {
    SyncTarget target = sync.target;
    target.call = finder.find(sync.correlation_id);
    if (target.call != kNone) {
      process.sync_targets.push_back(target);
    } else if (sync.end != kUnknown && !packed.contains(sync.correlation_id)) {
      without_call.push_back({sync.start, sync.end});
    }
  }
  for (HostFunction& function : process.host_functions) function.call = finder.find(function.correlation_id);
  sort_nearly_sorted(process.sync_targets,
                     [](const SyncTarget& left, const SyncTarget& right) { return left.call < right.call; });
  for (Allocation& allocation : process.allocations) allocation.call = finder.find(allocation.correlation_id);
  for (Index index = 0; index < process.stack_samples.size(); ++index) {
    const Index call = finder.find(process.stack_samples[index].correlation_id);
    if (call != kNone) process.calls[call].stack_sample = index;
  }
  return without_call;
}

BigVector<Interval> link_calls(Process& process, BigVector<LooseSync>& syncs) {
  sort_calls(process.calls);
  CallFinder finder(process);
  if (process.info.source == "nsys" && infer_polls(process, syncs, finder)) {
    sort_calls(process.calls);
    finder = CallFinder(process);
  }
  link_operations(process, syncs, finder);
  link_origins(process, finder);
  return link_details(process, syncs, finder);
}

void sort_the_rest(Process& process) {
  for (Thread& thread : process.threads) nest_ranges(thread);
  sort_nearly_sorted(process.overheads,
                     [](const Overhead& left, const Overhead& right) { return left.start < right.start; });
  sort_nearly_sorted(process.host_samples,
                     [](const HostSample& left, const HostSample& right) { return left.time < right.time; });
  std::ranges::stable_sort(process.tensors, {}, &Tensor::time);
  std::ranges::sort(process.thread_states, {}, &ThreadState::time);
  std::ranges::sort(process.counter_samples, {},
                    [](const CounterSample& one) { return std::pair(one.device, one.time.start); });
  std::ranges::sort(process.gpu_states, {},
                    [](const schema::GpuState& one) { return std::pair(one.device, one.time_ns); });
}

Interval span_of(const Process& process) {
  Interval span{kForever, -kForever};
  const auto cover = [&span](Time start, Time end) {
    span = {std::min(span.start, start), std::max(span.end, end)};
  };
  for (const Call& call : process.calls) cover(call.start, call.end);
  for (const Operation& operation : process.operations) cover(operation.start, operation.end);
  for (const Operation& operation : process.untimed) {
    if (operation.start != kUnknown) cover(operation.start, operation.start);
  }
  for (const PackedRun& run : process.packed_runs) {
    if (run.count == 0) continue;
    const auto last = schema::PackedCall::load(
        &process.packed_bytes[run.first_byte + (run.count - 1) * schema::PackedCall::kBytes]);
    cover(run.start, run.start + last.start_offset_ns + last.duration_ns);
  }
  for (const Thread& thread : process.threads) {
    for (const Range& range : thread.ranges)
      cover(range.start, range.end == kForever ? range.start : range.end);
  }
  // Ranges that reach into a capture, and the one call that is always traced, say nothing of the time outside
  // it.
  if (!process.captures.empty()) {
    Interval captured = process.captures.hull();
    for (const Operation& operation : process.operations)
      captured = {std::min(captured.start, operation.issued), std::max(captured.end, operation.end)};
    span = {std::max(span.start, captured.start), std::min(span.end, captured.end)};
  }
  return span.start <= span.end ? span : Interval{};
}

}  // namespace

void link_process(const Trace& trace, Process& process, BigVector<LooseSync> syncs) {
  BigVector<Interval> waits_without_call;
  in_parallel({[&] { waits_without_call = link_calls(process, syncs); }, [&] { sort_the_rest(process); }});
  sort_nearly_sorted(process.allocations, [](const Allocation& left, const Allocation& right) {
    return std::tie(left.time, left.correlation_id) < std::tie(right.time, right.correlation_id);
  });
  process.span = span_of(process);
  close_open_ranges(trace, process);
  find_losses(trace, process, waits_without_call);
}

}  // namespace gpuinject::analyze
