// Samples show some of the waits for work. Those tell with which operations a request begins and ends, which
// finds the waits that were too short to be sampled.
#include "analyze/analysis/steps/requests.h"

#include "analyze/analysis/host/sights.h"
#include "analyze/base/statistics.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

using schema::HostState;

// What lies between two operations of a thread, or before its first or after its last.
struct Seam {
  Interval pause;  // the stretches in it in which the thread is blocked, or else the longest with no call
  Index before = kNone;  // names of operations
  Index after = kNone;
  bool is_blocked = false;
  bool is_between_launches = false;  // with no other call
  // If the thread is known to have had nothing to do: when the work before ended, and the work after began.
  std::optional<Time> ends;
  std::optional<Time> begins;
};

// Clang 14 cannot compile the standard library's subrange.
struct SightRange {
  Sights::const_iterator first;
  Sights::const_iterator last;

  auto begin() const { return first; }
  auto end() const { return last; }
  bool empty() const { return first == last; }
};

Index commonest(const std::map<Index, int64_t>& counts) {
  return counts.empty()
             ? kNone
             : std::ranges::max_element(counts, {}, [](auto entry) { return entry.second; })->first;
}

// How long a thread must go unseen to have ended, or not yet begun. Samples thin out as a pause grows.
Time absence_after(Time sampled) { return std::max(kLongestUnsampledPause, sampled); }

bool trains(const ProgramFacts& facts, const Process& process) {
  return facts.has_frame_with(kInBackward | kInOptimizer) ||
         facts.has_range_with(kInBackward | kInOptimizer) ||
         std::ranges::any_of(process.operations,
                             [&](const Operation& one) { return facts.of(one).has(kGradient); });
}

class RequestFinder {
 public:
  RequestFinder(const Places& places, const Process& process)
      : places_(places),
        process_(process),
        recorded_(process.window - process.holes),
        sights_(sights_in(process, process.span)),
        seams_(process.threads.size()) {}

  Requests find(const IntervalSet& set_up) {
    collect_seams();
    choose_usual_wait();
    mark_waits();
    if (opener_ == kNone) return {};
    mark_unsampled_waits();
    Requests requests{join_seams()};
    for (const auto& [thread, sights] : sights_) {
      for (const auto& [time, sight] : sights)
        requests.has_clients |= (wait_for_work(places_, sight) & kServes) != 0;
    }
    // A compiler's threads come and go as a server's do.
    const auto setting_up = std::ranges::count_if(
        requests.all, [&](const Step& request) { return set_up.overlap(request.time) > 0; });
    const bool serves = 2 * setting_up < std::ssize(requests.all) && requests.all.size() >= kFewestRequests &&
                        hold_the_work(requests.all) &&
                        (requests.has_clients || (2 * waits_for_producer_ <= waits_ &&
                                                  (workers_ > 1 || arrive_freely(requests.all))));
    return serves ? std::move(requests) : Requests();
  }

 private:
  void collect_seams() {
    const Interval whole = process_.window.hull();
    std::vector<Time> last_end(seams_.size(), whole.start);
    std::vector<Seam> open(seams_.size());
    const auto pause_until = [&](Index thread, Time end) {
      Seam& seam = open[thread];
      const Interval pause{last_end[thread], end};
      const auto blocks = [&](const auto& entry) { return place_of_wait(entry.second) != kNone; };
      if (pause.length() >= kShortHostGap && std::ranges::any_of(sights_of(thread, pause), blocks)) {
        seam.pause = {std::exchange(seam.is_blocked, true) ? seam.pause.start : pause.start, end};
        return;
      }
      // The calls before a thread's first operation belong to it.
      const bool is_fixed = seam.is_blocked || (seam.before == kNone && pause.start != whole.start);
      if (!is_fixed && pause.length() >= seam.pause.length()) seam.pause = pause;
    };
    for (const Call& call : process_.calls_in(whole)) {
      const Index thread = process_.thread_of(call);
      if (process_.kind_of(call) == CallKind::kGetter) continue;
      pause_until(thread, call.start);
      last_end[thread] = std::max(last_end[thread], call.end);
      const bool launches = process_.kind_of(call) <= CallKind::kGraphLaunch;
      open[thread].is_between_launches &= launches;
      if (call.first_operation == kNone) continue;
      open[thread].after = process_.operations[call.first_operation].name;
      // Most seams lie inside a run of launches, where no request ends.
      if (!open[thread].is_between_launches || open[thread].pause.length() >= kShortHostGap)
        seams_[thread].push_back(open[thread]);
      open[thread] = {
          .pause = {call.end, call.end}, .before = open[thread].after, .is_between_launches = launches};
    }
    for (Index thread = 0; thread < seams_.size(); ++thread) {
      pause_until(thread, whole.end);
      if (!seams_[thread].empty()) seams_[thread].push_back(open[thread]);
    }
  }

  SightRange sights_of(Index thread, Interval time) {
    const Sights& sights = sights_[thread];
    return {sights.lower_bound(time.start), sights.lower_bound(std::max(time.start, time.end))};
  }

  // Tells apart the places at which a thread may be waiting for work; kNone for any other. Native code has
  // only its state.
  Index place_of_wait(const Sight& sight) const {
    const HostState state = state_of(places_, sight);
    if (state != HostState::kSocket && (state != HostState::kLock || !is_own_lock(places_, sight)))
      return kNone;
    if (sight.stack == kNone) return process_.host_samples.empty() ? static_cast<Index>(state) : kNone;
    if ((places_.facts().of_stack(sight.stack) & (kLoadsBatch | kInCollective | kCompiles | kTunes)) != 0)
      return kNone;
    const Activities line = innermost_activities(places_, sight.stack);
    return (line & (kWaitsForLock | kOnlyWraps)) == kWaitsForLock ? kNone : sight.stack;
  }

  // Where no known queue or server's loop is in use, the wait for work is the one that recurs most.
  void choose_usual_wait() {
    std::map<Index, int64_t> counts;
    int64_t known = 0;
    for (Index thread = 0; thread < seams_.size(); ++thread) {
      for (const Seam& seam : seams_[thread]) {
        if (seam.before == kNone || seam.after == kNone || seam.pause.length() < kShortHostGap) continue;
        for (const auto& [time, sight] : sights_of(thread, seam.pause)) {
          if (place_of_wait(sight) == kNone) continue;
          ++(wait_for_work(places_, sight) != 0 ? known : counts[place_of_wait(sight)]);
          break;
        }
      }
    }
    const Index usual = commonest(counts);
    if (usual != kNone && counts[usual] > 2 * known &&
        counts[usual] >= static_cast<int64_t>(kFewestRepetitions))
      usual_wait_ = usual;
  }

  // From the last sample at work before the wait to the first after it, so that no idle time counts as work.
  std::optional<Interval> idle_in(Index thread, Interval pause) {
    const auto sights = sights_of(thread, pause);
    Interval idle{pause.start, kForever};
    bool found = false;
    for (const auto& [time, sight] : sights) {
      const Index place = place_of_wait(sight);
      if (place != kNone && (place == usual_wait_ || wait_for_work(places_, sight) != 0)) {
        found = true;
        idle.end = kForever;
        ++waits_;
        waits_for_producer_ += sight.holder != kNone ? 1 : 0;
      } else if (found) {
        idle.end = std::min(idle.end, time);
      } else {
        idle.start = time;
      }
    }
    return found ? std::optional(Interval{idle.start, std::min(idle.end, pause.end)}) : std::nullopt;
  }

  bool is_whole(Interval pause) const { return recorded_.overlap(pause) == pause.length(); }

  void mark_wait(Index thread, Seam& seam) {
    const Interval pause = seam.pause;
    const Interval* first = recorded_.first_ending_after(pause.start);
    const Interval* last = recorded_.first_ending_after(pause.end - 1);
    const bool is_edge = seam.before == kNone || seam.after == kNone || first != last;
    if (seam.before != kNone && first != recorded_.end()) {
      const Interval part{pause.start, std::min(pause.end, first->end)};
      const auto sights = sights_of(thread, part);
      const Time seen_last = sights.empty() ? part.start : std::prev(sights.end())->first;
      if (is_edge && part.end - seen_last >= absence_after(seen_last - part.start)) seam.ends = seen_last;
      if (const auto idle = idle_in(thread, part)) seam.ends = idle->start;
    }
    if (seam.after != kNone && last != recorded_.end()) {
      const Interval part{std::max(pause.start, last->start), pause.end};
      const auto sights = sights_of(thread, part);
      const Time seen_first = sights.empty() ? part.end : sights.begin()->first;
      if (is_edge && seen_first - part.start >= absence_after(part.end - seen_first))
        seam.begins = seen_first;
      if (const auto idle = idle_in(thread, part)) seam.begins = idle->end;
    }
  }

  void mark_waits() {
    std::map<Index, int64_t> closers;
    for (Index thread = 0; thread < seams_.size(); ++thread) {
      for (Seam& seam : seams_[thread]) {
        if (seam.pause.length() >= kShortHostGap) mark_wait(thread, seam);
        if (seam.ends) ++closers[seam.before];
        if (seam.begins) ++openers_[seam.after];
      }
    }
    closer_ = commonest(closers);
    opener_ = commonest(openers_);
    for (BigVector<Seam>& seams : seams_) {
      size_t taken = 0;
      for (Seam& seam : seams) {
        if (!seam.begins || !seam.ends) continue;
        taken += seam.after == opener_ ? 1 : 0;
        // A state cannot tell a queue from a lock in the middle of a request, but what follows it can.
        if (usual_wait_ != kNone && 10 * openers_[seam.after] < openers_[opener_] && is_whole(seam.pause))
          seam.begins = seam.ends = std::nullopt;
      }
      workers_ += usual_wait_ == kNone && taken >= kFewestRepetitions ? 1 : 0;
    }
  }

  bool looks_like_wait(const Seam& seam) const {
    return !seam.begins && !seam.ends && seam.before == closer_ && seam.after == opener_ &&
           is_whole(seam.pause);
  }

  void mark_unsampled_waits() {
    int64_t runs = 0;
    int64_t lone = 0;
    for (const BigVector<Seam>& seams : seams_) {
      bool is_lone = true;
      for (const Seam& seam : seams) {
        is_lone &= !looks_like_wait(seam);
        runs += seam.ends ? 1 : 0;
        lone += seam.ends && std::exchange(is_lone, true) ? 1 : 0;
      }
    }
    if (share_of(lone, runs) < kLeastShareOfLoneRequests) return;
    for (Index thread = 0; thread < seams_.size(); ++thread) {
      for (Seam& seam : seams_[thread]) {
        if (!looks_like_wait(seam)) continue;
        const auto sights = sights_of(thread, seam.pause);
        seam.ends = seam.pause.start;
        seam.begins = sights.empty() ? seam.pause.end : sights.begin()->first;
      }
    }
  }

  BigVector<Step> join_seams() const {
    BigVector<Step> requests;
    std::vector<Step> firsts;
    for (Index thread = 0; thread < seams_.size(); ++thread) {
      const Seam* opening = nullptr;
      for (const Seam& seam : seams_[thread]) {
        if (opening != nullptr && seam.ends) {
          const Interval time{*opening->begins, *seam.ends};
          if (opening->before != kNone || opening->is_blocked) {
            requests.push_back({time, time, thread});
          } else if (process_.threads[thread].tid != process_.info.pid) {
            firsts.push_back({time, time, thread});
          }
        }
        if (seam.begins || seam.ends || !is_whole(seam.pause)) opening = seam.begins ? &seam : nullptr;
      }
    }
    // What a worker does before any request has come is its warm-up, unless each request has a new thread.
    Time serving = firsts.size() > requests.size() ? -kForever : kForever;
    for (const Step& request : requests) serving = std::min(serving, request.time.start);
    for (const Step& first : firsts) {
      if (first.time.start > serving) requests.push_back(first);
    }
    std::ranges::stable_sort(requests, {}, [](const Step& request) { return request.time.start; });
    return requests;
  }

  static IntervalSet time_of(const BigVector<Step>& requests) {
    IntervalSet time;
    for (const Step& request : requests) time.extend(request.time);
    return time;
  }

  // Start-up may launch far more than a few requests do.
  bool hold_the_work(const BigVector<Step>& requests) const {
    size_t held = 0;
    for (const Interval part : time_of(requests)) held += process_.operations_issued_in(part).size();
    const Interval whole = process_.window.hull();
    return 2 * held >= process_.operations_issued_in({requests[0].time.start, whole.end}).size() &&
           10 * held >= process_.operations_issued_in(whole).size();
  }

  bool arrive_freely(const BigVector<Step>& requests) const {
    const IntervalSet at_work = time_of(requests);
    std::vector<Time> waits;
    for (const Interval wait : IntervalSet(at_work.hull()) - at_work) {
      if (wait.length() >= kLongHostGap && is_whole(wait)) waits.push_back(wait.length());
    }
    if (waits.size() < kFewestRequests) return false;
    std::ranges::sort(waits);
    // One long wait, as for the first batch of an epoch, is no burst.
    const Time sum = std::accumulate(waits.begin(), waits.end() - 1, Time{0});
    return share_of(waits[waits.size() * 3 / 4], waits[waits.size() / 4]) >= kSpreadOfArrivals ||
           share_of(sum / std::ssize(waits), waits[waits.size() / 2]) >= kSpreadOfArrivals;
  }

  const Places& places_;
  const Process& process_;
  const IntervalSet recorded_;
  std::map<Index, Sights> sights_;
  std::vector<BigVector<Seam>> seams_;  // by thread
  Index usual_wait_ = kNone;
  std::map<Index, int64_t> openers_;
  Index opener_ = kNone;  // the commonest first and last operation of a request
  Index closer_ = kNone;
  size_t workers_ = 0;  // threads that take like work from a queue
  // Samples of waits for work, and those in which another thread was busy, as one that makes batches is.
  int64_t waits_ = 0;
  int64_t waits_for_producer_ = 0;
};

}  // namespace

Requests find_requests(const Places& places, const Process& process, const IntervalSet& set_up) {
  const auto is_waiting = [](const ThreadState& sample) {
    return sample.state == HostState::kLock || sample.state == HostState::kSocket;
  };
  const bool may_wait = std::ranges::any_of(process.thread_states, is_waiting) ||
                        places.facts().has_frame_with(kAwaitsWork) ||
                        process.threads.size() >= kFewestRequests;
  if (!may_wait || trains(places.facts(), process)) return {};
  return RequestFinder(places, process).find(set_up);
}

}  // namespace gpuinject::analyze
