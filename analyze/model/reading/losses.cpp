#include "analyze/model/reading/losses.h"
#include <map>
#include "analyze/model/launch_counts.h"
#include "analyze/model/reading/gpu_clock.h"

namespace gpuinject::analyze {
namespace {

bool is_ours(const Process& process) { return process.info.source == "gpuinject"; }

// After work that never finished, and after the last certain moment of a trace that was cut off, nothing says
// whether the GPU was idle. Nor does it while work with no times, or with no record, may have run.
void add_holes(const Trace& trace, Process& process) {
  BigVector<Interval> holes;
  const auto until_next_work = [&](Time issued) {
    const Index next = process.first_operation_issued_from(issued);
    holes.push_back({std::max(issued, next > 0 ? process.operations[next - 1].end : issued),
                     next < process.operations.size() ? process.operations[next].start : kForever});
  };
  if (!trace.filter.device && !process.operations.empty()) {
    for (const Index call : count_launches(trace, process).without_kernel)
      until_next_work(process.calls[call].start);
  }
  if (!process.info.complete && process.info.end_ns != kUnknown)
    holes.push_back({process.info.end_ns, kForever});
  for (const Operation& operation : process.untimed) {
    if (operation.start != kUnknown) {
      holes.push_back({operation.start, kForever});
    } else if (operation.issued != kUnknown) {
      until_next_work(operation.issued);
    }
  }
  process.holes = (process.holes | IntervalSet::union_of(std::move(holes))) & IntervalSet(process.span);
}

// A run of work with no launch stands for lost calls from the last launch before it to the first after it.
int64_t add_work_without_launch(const Process& process, BigVector<Interval>& lost) {
  const IntervalSet windows = process.recorded_windows();
  std::vector<int64_t> first_ids(windows.size() + 1, kForever);
  const auto first_id = [&](Time time) -> int64_t& {
    return first_ids[windows.first_ending_after(time) - windows.begin()];
  };
  for (const Call& call : process.calls)
    first_id(call.start) = std::min(first_id(call.start), call.correlation_id);
  // Other tools record work that was launched before they began. A graph that the GPU launches has no id.
  const auto needs_call = [&](const Operation& operation) {
    return operation.correlation_id != kUnknown && !process.holes.contains(operation.start) &&
           (is_ours(process) || process.calls.empty() ||
            operation.correlation_id >= first_id(operation.start));
  };
  int64_t count = 0;
  Time since = process.span.start;
  bool is_open = false;
  for (const Operation& operation : process.operations) {
    if (operation.call != kNone) {
      if (std::exchange(is_open, false)) lost.back().end = operation.issued;
      since = operation.issued;
    } else if (needs_call(operation)) {
      if (!std::exchange(is_open, true)) lost.push_back({since, process.span.end});
      ++count;
    }
  }
  return count;
}

// A stream runs its work in order, and only lets a kernel overlap the next one or two. A graph's branches may
// be shown on one stream.
void forget_ends_that_outlast_later_work(Process& process) {
  constexpr int kMostOverlapped = 8;
  struct Longest {
    Operation* operation = nullptr;
    int outlasted = 0;
  };
  std::vector<Longest> streams(process.streams.size());
  for (Operation& operation : process.operations) {
    if (operation.in_graph || !operation.is_kernel() || operation.call == kNone ||
        process.streams[operation.stream].id == kUnknown ||
        process.kind_of(process.calls[operation.call]) != CallKind::kLaunch)
      continue;
    Longest& longest = streams[operation.stream];
    if (longest.operation == nullptr || operation.end >= longest.operation->end) {
      longest = {&operation};
    } else if (operation.start > longest.operation->start && ++longest.outlasted > kMostOverlapped) {
      std::exchange(longest, {}).operation->end = kImpossibleEnd;
    }
  }
}

// A graph's launch after a capture can overwrite the times of the last one inside it.
void forget_ends_after_their_wait(Process& process, const BigVector<LooseSync>& syncs) {
  constexpr Time kTolerance = 1 * kMillisecond;
  std::vector<std::map<Time, Time>> waits(process.streams.size());
  for (const LooseSync& sync : syncs) {
    if (sync.end == kUnknown || sync.target.records_event) continue;
    const Stream& target = process.streams[sync.target.stream];
    for (Index stream = 0; stream < waits.size(); ++stream) {
      const bool in_context =
          sync.target.kind == schema::SyncKind::kContext && process.streams[stream].context == target.context;
      if (in_context || (sync.target.kind == schema::SyncKind::kStream && stream == sync.target.stream))
        waits[stream].emplace(sync.start, sync.end);
    }
  }
  for (Operation& operation : process.operations) {
    if (!operation.in_graph || operation.call == kNone) continue;
    const auto wait = waits[operation.stream].lower_bound(process.calls[operation.call].end);
    if (wait != waits[operation.stream].end() && operation.end > wait->second + kTolerance)
      operation.end = kImpossibleEnd;
  }
}

}  // namespace

void set_impossible_times_aside(Process& process, const BigVector<LooseSync>& syncs) {
  if (!is_ours(process)) mend_early_work(process);
  if (!process.captures.empty()) forget_ends_after_their_wait(process, syncs);
  forget_ends_that_outlast_later_work(process);
  const bool knows_end = is_ours(process) && process.info.complete && process.info.end_ns != kUnknown;
  const Time latest = knows_end ? process.info.end_ns + kLargestClockError : kForever;
  const size_t before = process.untimed.size();
  const Operation* last =
      std::remove_if(process.operations.begin(), process.operations.end(), [&](Operation operation) {
        if (operation.end <= latest && operation.start >= operation.issued - kLargestClockError) return false;
        operation.start = operation.end = kUnknown;
        if (operation.call == kNone) operation.issued = kUnknown;
        process.untimed.push_back(operation);
        return true;
      });
  process.operations.resize(last - process.operations.begin());
  // The writer counts work that lacks a time, unless the file was made in another way.
  const auto count = static_cast<int64_t>(process.untimed.size() - (process.losses.empty() ? 0 : before));
  if (count > 0) process.losses.push_back({"no_times", "GPU's operations", count});
}

void find_losses(const Trace& trace, Process& process, const BigVector<Interval>& waits_without_call) {
  add_holes(trace, process);
  if (process.live) return;
  BigVector<Interval> lost;
  const int64_t work = add_work_without_launch(process, lost);
  int64_t waits = 0;
  for (const Interval wait : waits_without_call) {
    if (!is_ours(process) || process.holes.contains(wait.start) || !process.is_captured(wait)) continue;
    lost.push_back(wait);
    ++waits;
  }
  // Each thread can be inside a call at the moment that a capture begins.
  const size_t at_edges =
      std::max<size_t>(process.captures.size(), is_ours(process) ? 0 : 1) * process.threads.size();
  const bool only_edges =
      static_cast<size_t>(work + waits) <= at_edges && work * 2 < std::ssize(process.operations);
  if (work + waits == 0 || only_edges) return;
  if (work > 0) process.losses.push_back({"no_call", "GPU's operations", work});
  if (waits > 0) process.losses.push_back({"no_call", "waits", waits});
  process.lost_calls = IntervalSet::union_of(std::move(lost));
}

}  // namespace gpuinject::analyze
