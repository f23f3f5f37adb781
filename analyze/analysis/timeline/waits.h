// Where the host waited for the GPU. A wait is told by its timing as well as its name: the call outlasts GPU
// work that was queued before it.
#pragma once

#include <string_view>

#include "analyze/analysis/thresholds.h"
#include "analyze/analysis/timeline/completions.h"
#include "analyze/model/trace.h"

namespace gpuinject::analyze {

enum class WaitKind : uint8_t {
  kExplicit,
  kPolling,
  kHandedOff,  // another thread made the blocking call, while this one slept
  kBlockingCopy,
  kPageableCopy,  // a copy that is asynchronous in name only
  kAllocation,    // a free, or the pinning of memory
  kModuleLoad,
  kFullQueue,
  kBlockingLaunch,  // as under CUDA_LAUNCH_BLOCKING
  kOther,
};

// An identifier such as "pageable_copy".
std::string_view wait_kind_name(WaitKind kind);

struct Wait {
  Time start = 0;
  Time end = 0;  // what remains of the call after this is the driver's own time
  Index call = 0;
  Index last_call = 0;    // differs from `call` for polling
  Index awaited = kNone;  // the last operation that had to end; it may have ended before the wait began
  Index thread = 0;       // the thread that was held up
  Index next = kNone;     // the next wait of the same stall
  uint32_t calls = 1;
  WaitKind kind{};

  Time duration() const { return end - start; }
  Interval interval() const { return {start, end}; }
  // Whether the program asked to wait, as opposed to a call that blocks on the side.
  bool deliberate() const { return kind <= WaitKind::kBlockingCopy; }
};

struct Waits {
  BigVector<Wait> all;       // by start
  BigVector<Index> of_call;  // for each call, the wait that it is part of, or kNone

  const Wait* find(Index call) const { return of_call[call] == kNone ? nullptr : &all[of_call[call]]; }
  // The time in a call that was not spent waiting for the GPU.
  Time own_time(const Process& process, Index call) const {
    const Wait* wait = find(call);
    return wait == nullptr ? process.calls[call].duration()
                           : std::max<Time>(process.calls[call].end - wait->end, 0);
  }
};

Waits find_waits(const Trace& trace, const Process& process, const Completions& completions,
                 const IntervalSet& host_functions);

}  // namespace gpuinject::analyze
