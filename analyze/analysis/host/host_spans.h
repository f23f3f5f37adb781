// Why the host was outside CUDA: that time, cut into spans by what the samples and ranges in it show.
#pragma once

#include <functional>

#include "analyze/analysis/places/places.h"

namespace gpuinject::analyze {

// A span has the first of these that fits.
enum class Why : uint8_t {
  kTuning,
  kCompiling,
  kCollecting,
  kGil,
  kCollective,
  kLoading,
  kLock,
  kFile,
  kSocket,
  kSleep,
  kChild,
  kRunning,
};

inline bool is_blocked(Why why) { return why >= Why::kLock && why <= Why::kChild; }

struct WhyName {
  std::string_view key;    // such as "garbage_collection"
  std::string_view title;  // such as "collecting garbage"
};
WhyName name_of(Why why);

struct HostSpan {
  Interval time;
  Index thread = 0;  // whose samples tell what was being done; for kGil, the holder if it is known
  Index waiter = 0;  // the thread that would have launched
  Activities activities = 0;
  Why why{};
};

struct HostSpans {
  BigVector<HostSpan> all;  // in time order, and only where there is something to go by
  IntervalSet compiling;    // these include the CUDA calls made meanwhile
  IntervalSet tuning;
  IntervalSet cudnn_searches;  // a part of `tuning`

  // Whose samples tell what was being done in the middle of a stretch.
  std::optional<Index> thread_in(Interval stretch) const {
    const Time middle = stretch.start + stretch.length() / 2;
    const HostSpan* span =
        std::ranges::upper_bound(all, middle, {}, [](const HostSpan& one) { return one.time.end; });
    return span != all.end() && span->time.contains(middle) ? std::optional(span->thread) : std::nullopt;
  }
};

// What a wait for a core cost. A thread that spins in a wait for the GPU, or launches nothing, loses nothing.
Time time_lost(const CoreWait& wait, const Process& process, const ProcessTimeline& timeline);

// No sample from outside `requests` speaks for the time inside them.
HostSpans find_host_spans(const Places& places, const Process& process, const ProcessTimeline& timeline,
                          const IntervalSet& requests);

// Gives the spans of one stretch outside CUDA: those of a thread, whatever the others did meanwhile, or for
// kNone those of the process.
using ThreadSpans = std::function<BigVector<HostSpan>(Interval stretch, Index thread)>;
ThreadSpans thread_spans(const Places& places, const Process& process);

}  // namespace gpuinject::analyze
