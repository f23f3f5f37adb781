#include "analyze/analysis/timeline/thread_waits.h"

namespace gpuinject::analyze {
namespace {

constexpr Index kLongestHandOffSearch = 64;

}  // namespace

void PollRuns::add(Index call, Index awaited, BigVector<Wait>& waits) {
  const Call& poll = process_.calls[call];
  const Index thread = process_.thread_of(poll);
  Run& run = runs_[thread];
  if (run.open && poll.start - run.wait.end > kLongestPauseInPolling) close(run, waits);
  if (!run.open)
    run = {{poll.start, poll.end, call, call, kNone, thread, kNone, 0, WaitKind::kPolling}, true};
  run.wait.end = std::max(run.wait.end, poll.end);
  run.wait.last_call = call;
  run.wait.awaited = awaited;
  run.wait.calls += std::max<uint32_t>(poll.polls, 1);
  const int64_t result = process_.site_of(poll).result;
  run.found_busy |= result != 0;
  // A success ends the wait; what follows is host work, or another wait.
  if (result == 0) close(run, waits);
}

void PollRuns::close(Run& run, BigVector<Wait>& waits) {
  if (run.found_busy && run.wait.calls >= kFewestPolls) waits.push_back(run.wait);
  run.open = false;
}

namespace {

// The wait in the gap after `call`, if there is one. `signalled` are the operations that a host function
// follows.
std::optional<Wait> wait_in_gap(const Process& process, Index call, Interval gap,
                                const std::vector<Index>& signalled) {
  const Index thread = process.thread_of(process.calls[call]);
  const auto end_of = [&](Index operation) { return process.operations[operation].end; };
  // What other threads launch meanwhile, as a compiler's autotuner does, is not what this one waits for.
  const auto last = std::ranges::lower_bound(signalled, process.first_operation_issued_from(gap.start));
  const auto after = std::ranges::upper_bound(signalled.begin(), last, gap.end, {}, end_of);
  if (after == signalled.begin() || end_of(after[-1]) <= gap.start) return {};
  const Time released = end_of(after[-1]);
  Time start = gap.start;
  bool is_blocked = false;
  for (const ThreadState* sample =
           std::ranges::lower_bound(process.thread_states, gap.start, {}, &ThreadState::time);
       sample != process.thread_states.end() && sample->time < gap.end; ++sample) {
    if (sample->thread != thread) continue;
    const bool on_lock = sample->state == schema::HostState::kLock;
    if (sample->time > released + kLongestWakeUp) {
      // It was waiting for something else, unless it has been at work since.
      if (on_lock) return {};
      break;
    }
    if (sample->time > released) continue;
    is_blocked = on_lock;
    if (!on_lock) start = sample->time;
  }
  if (!is_blocked) return {};
  const WaitKind kind = after == last ? WaitKind::kHandedOff : WaitKind::kFullQueue;
  return Wait{start, std::min(gap.end, released + kWakeUpAllowance), call, call, after[-1], thread, kNone, 1,
              kind};
}

}  // namespace

void add_waits_for_host_functions(const Process& process, BigVector<Wait>& waits) {
  if (process.thread_states.empty()) return;
  std::vector<Index> signalled;
  std::vector<Index> queued_function(process.threads.size(), kNone);
  const auto close_gap = [&](Index thread, Time end) {
    const Index call = std::exchange(queued_function[thread], kNone);
    if (call == kNone) return;
    if (const auto wait = wait_in_gap(process, call, {process.calls[call].end, end}, signalled))
      waits.push_back(*wait);
  };
  for (Index index = 0; index < process.calls.size(); ++index) {
    const Call& call = process.calls[index];
    if (process.kind_of(call) == CallKind::kGetter) continue;
    close_gap(process.thread_of(call), call.start);
    const Index next = process.kind_of(call) == CallKind::kHostFunction
                           ? process.first_operation_issued_from(call.start)
                           : 0;
    if (next == 0) continue;
    queued_function[process.thread_of(call)] = index;
    if (signalled.empty() || process.operations[signalled.back()].end < process.operations[next - 1].end)
      signalled.push_back(next - 1);
  }
  for (Index thread = 0; thread < process.threads.size(); ++thread) close_gap(thread, process.span.end);
}

void recognise_hand_off(const Process& process, Wait& wait) {
  if (wait.kind != WaitKind::kExplicit || process.threads[wait.thread].submits_work) return;
  const auto at_work = [&](Index index) {
    const Call& call = process.calls[index];
    return process.threads[process.thread_of(call)].submits_work &&
           process.kind_of(call) != CallKind::kGetter;
  };
  Index before = wait.call;
  while (before > 0 && wait.call - before < kLongestHandOffSearch && !at_work(before)) --before;
  const Call& last = process.calls[before];
  if (!at_work(before) || last.end > wait.start || wait.start - last.end > kLongestHandOff) return;

  const Index sleeper = process.thread_of(last);
  Time resumed = kForever;
  for (Index after = wait.call;
       after < std::min<size_t>(wait.call + kLongestHandOffSearch, process.calls.size()); ++after) {
    if (at_work(after) && process.thread_of(process.calls[after]) == sleeper) {
      resumed = std::min(resumed, process.calls[after].start);
    }
  }
  const Time returned = process.calls[wait.call].end;
  const bool prompt = resumed <= returned + kPromptResumption;
  if (resumed < returned || !(prompt || process.kind_of(last) == CallKind::kPoll)) return;
  wait.kind = WaitKind::kHandedOff;
  wait.thread = sleeper;
  wait.start = last.end;
  wait.end = prompt ? resumed : returned;
}

}  // namespace gpuinject::analyze
