#include "analyze/analysis/tail/explanation.h"

#include <fmt/core.h>

#include "analyze/analysis/host/sights.h"
#include "analyze/analysis/places/user_code.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

struct RootName {
  std::string_view root;
  std::string_view title;
};

constexpr RootName kLongInput{"long_input", "a long input"};
constexpr RootName kGpuContention{"gpu_contention", "other GPU work in its way"};
constexpr RootName kHostContention{"host_contention", "other requests on the host"};

RootName root_name(TimeUse use) {
  if (const Why* why = std::get_if<Why>(&use)) {
    constexpr std::string_view kRoots[] = {"autotuning",     "recompilation",   "garbage_collection",
                                           "gil_contention", "host_collective", "data_loading"};
    return *why == Why::kRunning ? RootName{"host_work", "host work"}
                                 : RootName{is_blocked(*why) ? "blocked" : kRoots[static_cast<size_t>(*why)],
                                            name_of(*why).title};
  }
  constexpr RootName kNames[] = {{"slow_kernels", "GPU work"},
                                 kGpuContention,
                                 {kUnknownRoot, "waiting with nothing recorded on the GPU"},
                                 {kUnknownRoot, "launching"},
                                 {"allocation_churn", "allocating or freeing"},
                                 {"repeated_setup", "loading code"},
                                 {"repeated_setup", "building graphs"},
                                 {"slow_call", "slow CUDA calls"},
                                 {"tracing", "the tracer's own work"}};
  return kNames[static_cast<size_t>(std::get<InCuda>(use))];
}

class Explainer {
 public:
  Explainer(const Places& places, const Process& process, const Breakdown& slow, const Breakdown& usual,
            Circumstances circumstances)
      : places_(places),
        process_(process),
        slow_(slow),
        usual_(usual),
        circumstances_(circumstances),
        excess_(more(&Breakdown::duration)) {}

  Explanation explain() const {
    TimeUse most = InCuda::kLaunching;
    for (const auto& [use, time] : slow_.time) most = more(use) > more(most) ? use : most;
    const Time on_host = more(Why::kRunning) + more(InCuda::kLaunching);
    const Time from_size = more(InCuda::kOwnWork) + more(InCuda::kAllocating) + more(InCuda::kLoadingCode) +
                           more(InCuda::kLaunching) + (host_work_follows_size() ? more(Why::kRunning) : 0);
    const Time contended =
        more(InCuda::kOtherWork) + std::min(more(InCuda::kOwnWork), more(&Breakdown::shared_gpu_time));
    // A tuner launches much that the input does not ask for.
    if (explains(more(Why::kTuning))) return by_use(Why::kTuning);
    if (has_more_work() && explains(from_size)) return by_work(most);
    if (const int64_t nodes = more(&Breakdown::sampled_nodes);
        nodes > 0 && explains(kCostOfSample + nodes * kCostOfSampledNode)) {
      const RootName tracing = root_name(InCuda::kTracer);
      return {tracing.root, tracing.title, "--graphs sampled recorded each kernel of its graph"};
    }
    if (circumstances_.shares_threads && grows(&Breakdown::operations) &&
        explains(more(InCuda::kOwnWork) + more(InCuda::kLaunching)))
      return with(kGpuContention,
                  fmt::format("{} more of the GPU work of requests that share its thread",
                              format_duration(more(&Breakdown::gpu_time))),
                  InCuda::kOwnWork);
    if (explains(contended) && !slow_.other_work_by_name.empty()) {
      return with(kGpuContention,
                  fmt::format("{} more behind or beside work that it did not launch, mostly {}",
                              format_duration(contended), longest(slow_.other_work_by_name)),
                  InCuda::kOtherWork);
    }
    if (explains(std::min(on_host, more(&Breakdown::without_core))))
      return with({"cpu_starved", "no free core"},
                  format_duration(more(&Breakdown::without_core)) + " more without a core", most);
    // Threads are not sampled while another one launches.
    const Time unseen = more(InCuda::kLaunching) + more(&Breakdown::unsampled);
    if (explains(unseen) && 2 * more(&Breakdown::other_launches) >= usual_.mean(&Breakdown::operations) &&
        more(&Breakdown::other_launches) > 0 && unseen <= more(&Breakdown::other_launches) * kShortHostGap) {
      return {kHostContention.root, kHostContention.title,
              fmt::format("{} more on the host while other threads made {}", format_duration(unseen),
                          counted(slow_.mean(&Breakdown::other_launches), "launch", "launches"))};
    }
    if (explains(more(most))) return most == TimeUse(InCuda::kOwnWork) ? by_kernels() : by_use(most);
    return {.evidence =
                fmt::format("no part holds half of the extra {}; the largest is {}, with {}",
                            format_duration(excess_), root_name(most).title, format_duration(more(most)))};
  }

 private:
  template <class What>
  Time more(What what) const {
    return slow_.mean(what) - usual_.mean(what);
  }
  double factor(int64_t Breakdown::*sum) const { return share_of(slow_.mean(sum), usual_.mean(sum)); }
  bool grows(int64_t Breakdown::*sum) const { return factor(sum) >= kLargerInput; }
  bool explains(Time time) const { return time > 0 && share_of(time, excess_) >= kShareThatExplains; }

  // Where requests share a thread, more launches may only be more requests, so each must be larger.
  bool has_larger_launches() const {
    return std::max(factor(&Breakdown::gpu_threads), factor(&Breakdown::uploaded_bytes)) >=
           kLargerInput * std::max(factor(&Breakdown::operations), 1.0);
  }
  bool has_more_work() const {
    return grows(&Breakdown::gpu_time) &&
           (has_larger_launches() || (grows(&Breakdown::operations) && !circumstances_.shares_threads));
  }

  // A library plans its kernels anew for a new size. The user's own code must stay in proportion to the
  // input.
  bool host_work_follows_size() const {
    return !place_of(Why::kRunning).inside.empty() ||
           share_of(slow_.mean(Why::kRunning), std::max<Time>(usual_.mean(Why::kRunning), 1)) <=
               2 * factor(&Breakdown::gpu_time);
  }

  std::string longest(const std::map<Index, Time>& by_name) const {
    return places_.trace()
        .operation_names[std::ranges::max_element(by_name, {}, [](auto entry) { return entry.second; })
                             ->first]
        .short_name;
  }

  // The place that gains most. A comprehension or a lambda counts for the line that it is on.
  Place place_of(TimeUse use) const {
    const auto line_of = [](const Place& place) {
      return place.stack == kNone ? place.label : place.label.substr(0, place.label.rfind(" in "));
    };
    const auto places_of = [&](const Breakdown& breakdown) {
      return breakdown.places.contains(use) ? breakdown.places.at(use).places() : std::vector<Place>();
    };
    std::vector<Place> candidates = places_of(slow_);
    std::map<std::string, Time> gains;
    for (const Place& place : candidates) gains[line_of(place)] += place.time / slow_.instances;
    for (const Place& place : places_of(usual_)) gains[line_of(place)] -= place.time / usual_.instances;
    const auto best = std::ranges::max_element(candidates, {}, [&](const Place& place) {
      return std::pair(gains[line_of(place)], !place.label.ends_with('>'));
    });
    return best == candidates.end() ? Place() : *best;
  }

  Explanation with(RootName name, std::string evidence, TimeUse at) const {
    Place place = place_of(at);
    // Few launches have their stack taken, but a long wait always has.
    if (place.stack == kNone && (at == TimeUse(InCuda::kOwnWork) || at == TimeUse(InCuda::kOtherWork))) {
      if (Place wait = place_of(InCuda::kWaiting); wait.stack != kNone) place = std::move(wait);
    }
    return {name.root, name.title, std::move(evidence), std::move(place)};
  }

  std::map<Index, Time> unusual_work() const {
    std::map<Index, Time> work = slow_.gpu_time_by_name;
    std::erase_if(work, [&](auto entry) { return usual_.gpu_time_by_name.contains(entry.first); });
    return work;
  }

  bool runs_other_kernels() const {
    Time time = 0;
    for (const auto& [name, own] : unusual_work()) time += own / slow_.instances;
    return time > 0 && 2 * time > more(&Breakdown::gpu_time);
  }

  std::string gpu_times() const {
    return fmt::format("{} of GPU work against {}", format_duration(slow_.mean(&Breakdown::gpu_time)),
                       format_duration(usual_.mean(&Breakdown::gpu_time)));
  }

  Explanation by_work(TimeUse most) const {
    const bool is_larger =
        has_larger_launches() && (grows(&Breakdown::uploaded_bytes) || !grows(&Breakdown::operations));
    const std::string size =
        !is_larger ? fmt::format("{:.1f}× the launches", factor(&Breakdown::operations))
        : grows(&Breakdown::uploaded_bytes)
            ? fmt::format("{:.1f}× the bytes uploaded", factor(&Breakdown::uploaded_bytes))
            : fmt::format("{:.1f}× the GPU threads", factor(&Breakdown::gpu_threads));
    std::string evidence = size + ", " + gpu_times();
    if (most != TimeUse(InCuda::kOwnWork))
      evidence += fmt::format(", and {} more {}", format_duration(more(most)), root_name(most).title);
    if (is_larger && circumstances_.shares_threads)
      return with({kLongInput.root, "a long input, its own or an overlapping one's"}, evidence, most);
    if (is_larger) return with(kLongInput, evidence, most);
    if (circumstances_.are_requests && !runs_other_kernels())
      return with({kLongInput.root, "a long input or output"}, evidence, most);
    return with({"extra_work", "extra GPU work"}, evidence, most);
  }

  Explanation by_kernels() const {
    if (runs_other_kernels())
      return with({"extra_work", "extra GPU work"}, gpu_times() + ", mostly " + longest(unusual_work()),
                  InCuda::kOwnWork);
    if (slow_.clock_mhz > 0 && usual_.clock_mhz > 0 && factor(&Breakdown::clock_mhz) < kThrottledClock) {
      return with({"throttled", "a lower GPU clock"},
                  fmt::format("{}, at {} MHz against {}", gpu_times(), slow_.mean(&Breakdown::clock_mhz),
                              usual_.mean(&Breakdown::clock_mhz)),
                  InCuda::kOwnWork);
    }
    // A slight growth explains a slight slowdown.
    const double growth = std::max(factor(&Breakdown::gpu_threads), factor(&Breakdown::operations));
    if (growth - 1 >= kShareThatExplains * (factor(&Breakdown::gpu_time) - 1) && growth >= kSlowerWindow)
      return with({"extra_work", "extra GPU work"},
                  fmt::format("{}, from {:.1f}× the launches or threads", gpu_times(), growth),
                  InCuda::kOwnWork);
    return with({"slow_kernels", "slower kernels"},
                gpu_times() + " in the same kernels; the trace does not show why", InCuda::kOwnWork);
  }

  Explanation by_use(TimeUse use) const {
    const RootName name = root_name(use);
    const bool is_unsampled = use == TimeUse(Why::kRunning) && 2 * more(&Breakdown::unsampled) > more(use);
    Explanation explanation =
        with(name,
             fmt::format("{} more {}", format_duration(more(use)),
                         is_unsampled ? "outside CUDA, where no sample tells why" : name.title),
             use);
    if (use == TimeUse(Why::kRunning) && !is_unsampled && process_.thread_states.empty())
      explanation.evidence += ", or waiting that only thread states would show";
    if (name.root == kUnknownRoot)
      return {.evidence = explanation.evidence + "; the trace does not show why"};
    if (use == TimeUse(slow_.longest_wait.why) && slow_.longest_wait.time.length() > 0)
      explanation.holder = holder_in(slow_.longest_wait);
    return explanation;
  }

  std::string thread_label(Index index) const {
    const Thread& thread = process_.threads[index];
    return thread.name.empty() ? fmt::format("thread {}", thread.tid)
                               : fmt::format("thread '{}'", thread.name);
  }

  // For how long each thread is in CUDA, or is seen neither waiting for a lock nor for work.
  std::map<Index, Time> time_at_work(Interval time, std::map<Index, Index>& stacks) const {
    std::map<Index, Time> at_work;
    for (const Call& call : process_.calls_in(time)) at_work[process_.thread_of(call)] += call.duration();
    for (const auto& [thread, sights] : sights_in(process_, time)) {
      std::optional<Time> since;
      for (const auto& [when, sight] : sights) {
        const bool works =
            state_of(places_, sight) != schema::HostState::kLock && wait_for_work(places_, sight) == 0;
        if (works && since) at_work[thread] += when - *since;
        if (works && sight.stack != kNone) stacks[thread] = sight.stack;
        since = works ? std::optional(when) : std::nullopt;
      }
    }
    return at_work;
  }

  // Nothing records who has a lock. It is taken to be the only other thread that is at work for most of the
  // wait, and that does not simply go on afterwards.
  std::string holder_in(const HostSpan& wait) const {
    if (wait.why == Why::kGil) return wait.thread == wait.waiter ? "" : thread_label(wait.thread);
    const Time length = wait.time.length();
    std::map<Index, Index> stacks;
    std::map<Index, Index> later_stacks;
    std::map<Index, Time> at_work = time_at_work(wait.time, stacks);
    std::map<Index, Time> later = time_at_work({wait.time.end, wait.time.end + length}, later_stacks);
    const auto frame_in = [&](const std::map<Index, Index>& of_thread, Index thread) {
      return of_thread.contains(thread) ? places_.user_frame(of_thread.at(thread)) : kNone;
    };
    std::erase_if(at_work, [&](auto entry) {
      const auto [thread, time] = entry;
      const bool goes_on =
          4 * later[thread] > length && frame_in(stacks, thread) == frame_in(later_stacks, thread);
      return thread == wait.waiter || 2 * time < length || goes_on;
    });
    if (at_work.size() != 1) return "";
    const Index thread = at_work.begin()->first;
    const Index frame = frame_in(stacks, thread);
    return thread_label(thread) + (frame == kNone ? "" : " at " + frame_label(places_.trace().frames[frame]));
  }

  const Places& places_;
  const Process& process_;
  const Breakdown& slow_;
  const Breakdown& usual_;
  const Circumstances circumstances_;
  const Time excess_;
};

}  // namespace

Explanation explain(const Places& places, const Process& process, const Breakdown& slow,
                    const Breakdown& usual, Circumstances circumstances) {
  return Explainer(places, process, slow, usual, circumstances).explain();
}

}  // namespace gpuinject::analyze
