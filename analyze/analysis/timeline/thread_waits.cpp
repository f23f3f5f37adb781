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
