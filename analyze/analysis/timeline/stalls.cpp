#include "analyze/analysis/timeline/stalls.h"

namespace gpuinject::analyze {
namespace {

bool is_small_copy(const Operation& operation) {
  return operation.crosses_bus() && operation.bytes <= kSmallCopyBytes;
}

// Whether the thread launched anything, or returned to its own work, between two of its waits.
bool separated(const Process& process, const Wait& first, const Wait& second) {
  if (first.kind == WaitKind::kFullQueue || second.kind == WaitKind::kFullQueue) return true;
  if (second.start - std::max(first.end, process.calls[first.last_call].end) > kShortHostGap) return true;
  for (Index index = first.last_call + 1; index <= second.call; ++index) {
    const Call& call = process.calls[index];
    if (process.thread_of(call) == first.thread && process.kind_of(call) <= CallKind::kGraphLaunch)
      return true;
  }
  return false;
}

// The copy that a wait was for, unless an earlier stall had already waited for it.
Index fresh_small_copy(const Process& process, const Wait& wait, Time since) {
  const Index own = process.calls[wait.call].first_operation;
  const Index copy = own != kNone ? own : wait.awaited;
  return copy != kNone && is_small_copy(process.operations[copy]) && process.operations[copy].issued >= since
             ? copy
             : kNone;
}

BigVector<Stall> join_waits(const Process& process, Waits& waits) {
  BigVector<Stall> stalls;
  std::vector<Index> latest(process.threads.size(), kNone);
  for (Index index = 0; index < waits.all.size(); ++index) {
    const Wait& wait = waits.all[index];
    // A free with the GPU idle matters to the replay, but nobody waited.
    if (wait.duration() == 0 && !wait.deliberate()) continue;
    Index& current = latest[wait.thread];
    const Index copy = fresh_small_copy(process, wait, current == kNone ? -kForever : stalls[current].end);
    // Each small copy is a round trip of its own.
    if (current == kNone || separated(process, waits.all[stalls[current].last_wait], wait) ||
        (copy != kNone && stalls[current].small_copy != kNone)) {
      current = stalls.size();
      stalls.push_back({.start = wait.start, .end = wait.start, .first_wait = index, .thread = wait.thread});
    } else {
      waits.all[stalls[current].last_wait].next = index;
    }
    Stall& stall = stalls[current];
    stall.waited += std::max<Time>(0, wait.end - std::max(wait.start, stall.end));
    stall.end = std::max(stall.end, wait.end);
    stall.last_wait = index;
    if (copy != kNone) stall.small_copy = copy;
    if (wait.awaited != kNone) stall.awaited = wait.awaited;
  }
  return stalls;
}

// Waiting for a copy is mostly waiting for the kernel that makes its data.
Index kernel_behind(const Process& process, const Stall& stall, Time previous_stall_end) {
  constexpr Index kLongestSearch = 4;
  for (Index back = 0; stall.awaited != kNone && back <= std::min(stall.awaited, kLongestSearch); ++back) {
    const Operation& operation = process.operations[stall.awaited - back];
    if (operation.is_kernel() && operation.end > std::min(stall.start, previous_stall_end))
      return stall.awaited - back;
  }
  return stall.awaited;
}

// When the GPU next starts work that was issued after the stall.
Time work_resumes(const Process& process, const Stall& stall, Index gpu, Index& next_operation) {
  constexpr Index kLongestSearch = 64;
  while (next_operation > 0 && process.operations[next_operation - 1].issued >= stall.end) --next_operation;
  while (next_operation < process.operations.size() && process.operations[next_operation].issued < stall.end)
    ++next_operation;
  const Index last = std::min<size_t>(next_operation + kLongestSearch, process.operations.size());
  for (Index index = next_operation; index < last; ++index) {
    if (process.streams[process.operations[index].stream].gpu == gpu) return process.operations[index].start;
  }
  return stall.end;
}

void measure(const Process& process, const Waits& waits, const std::vector<IntervalSet>& busy,
             BigVector<Stall>& stalls) {
  std::vector<OverlapCursor> cursors(busy.begin(), busy.end());
  std::vector<Time> counted_until(busy.size(), -kForever);
  Index next_operation = 0;
  Time previous_end = -kForever;
  for (Stall& stall : stalls) {
    if (stall.awaited == kNone) continue;
    const Operation& last = process.operations[stall.awaited];
    const Index gpu = process.streams[last.stream].gpu;
    stall.gpu_work = cursors[gpu].overlap({stall.start, stall.end});
    stall.awaited = kernel_behind(process, stall, std::exchange(previous_end, stall.end));
    if (!process.threads[stall.thread].submits_work) continue;
    // A wait that found its work done held nothing up, so what comes after it is not its doing. Nor does a
    // full queue let the GPU run dry.
    const bool blocked = last.end > stall.start && waits.all[stall.first_wait].kind != WaitKind::kFullQueue;
    const Interval after{
        std::max(stall.start, counted_until[gpu]),
        blocked ? std::max(stall.end, work_resumes(process, stall, gpu, next_operation)) : stall.end};
    if (after.end <= after.start) continue;
    counted_until[gpu] = after.end;
    const Time recorded_end =
        process.holes.overlap(after) > 0 ? process.holes.first_ending_after(after.start)->start : after.end;
    const Time window_end = process.window.contains(stall.start)
                                ? process.window.first_ending_after(stall.start)->end
                                : after.end;
    const Interval known{after.start, std::max(after.start, std::min({after.end, recorded_end, window_end}))};
    stall.idle_after = known.length() - cursors[gpu].overlap(known);
  }
}

}  // namespace

BigVector<Stall> find_stalls(const Process& process, Waits& waits, const std::vector<IntervalSet>& busy) {
  BigVector<Stall> stalls = join_waits(process, waits);
  measure(process, waits, busy, stalls);
  return stalls;
}

}  // namespace gpuinject::analyze
