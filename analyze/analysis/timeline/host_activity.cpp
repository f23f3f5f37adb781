#include "analyze/analysis/timeline/host_activity.h"

#include "analyze/analysis/timeline/stalls.h"

namespace gpuinject::analyze {
namespace {

HostActivity by_priority(IntervalSet launching, const IntervalSet& waiting, const IntervalSet& calls) {
  HostActivity activity{std::move(launching)};
  activity.waiting = waiting - activity.launching;
  activity.other_calls = calls - activity.launching - activity.waiting;
  return activity;
}

// Collects one thread's launches, and the gaps between calls that lead from one launch to the next.
class LaunchChain {
 public:
  void add(const Call& call, bool submits, const Wait* wait, BigVector<Interval>& launching) {
    if (call.start - last_end_ >= kLongHostGap) reset();
    if (open_ && call.start > last_end_)
      gaps_.push_back({last_end_, last_end_ + launching_part_of(call.start - last_end_)});
    last_end_ = std::max(last_end_, call.end);
    const bool stays_in_chain = wait == nullptr || wait->kind == WaitKind::kFullQueue ||
                                (wait->duration() == 0 && wait->kind != WaitKind::kModuleLoad);
    if (!stays_in_chain) return reset();
    if (!submits) return;
    for (const Interval gap : gaps_) append(launching, gap);
    append(launching, {wait != nullptr ? wait->end : call.start, call.end});
    gaps_.clear();
    open_ = true;
  }

 private:
  static void append(BigVector<Interval>& intervals, Interval interval) {
    if (intervals.empty() || intervals.back().end != interval.start) return intervals.push_back(interval);
    intervals.back().end = interval.end;
  }

  void reset() {
    gaps_.clear();
    open_ = false;
  }

  std::vector<Interval> gaps_;
  Time last_end_ = -kForever;
  bool open_ = false;
};

}  // namespace

HostActivity HostActivity::operator|(const HostActivity& other) const {
  return by_priority(launching | other.launching, waiting | other.waiting, other_calls | other.other_calls);
}

HostActivity host_activity(const Process& process, const Waits& waits, bool submitting_threads) {
  const auto wanted = [&](Index thread) {
    return process.threads[thread].submits_work == submitting_threads;
  };
  IntervalSet waiting;
  for (const Wait& wait : waits.all) {
    if (wanted(wait.thread)) waiting.extend(wait.interval());
  }
  BigVector<Interval> launching;
  IntervalSet other_calls;
  std::vector<LaunchChain> chains(process.threads.size());
  for (Index index = 0; index < process.calls.size(); ++index) {
    const Call& call = process.calls[index];
    const Site& site = process.site_of(call);
    // Getters are part of the host's own code, so that budgets are the same whether or not they were traced.
    if (!wanted(site.thread) || (site.kind == CallKind::kGetter && call.duration() < kShortHostGap)) continue;
    const Wait* wait = waits.find(index);
    const bool submits = site.kind <= CallKind::kMemset;
    chains[site.thread].add(call, submits, wait, launching);
    if (!submits || wait != nullptr) other_calls.extend(call.interval());
  }
  return by_priority(IntervalSet::union_of(std::move(launching)), waiting, other_calls);
}

}  // namespace gpuinject::analyze
