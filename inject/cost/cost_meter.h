#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "inject/support/clock.h"

namespace gpuinject::inject {

// Adds up what one of the tracer's hooks costs the program's threads, from a sample of its runs.
class CostMeter {
 public:
  template <class Hook>
  void run(Hook hook) {
    const int64_t start_ns = start();
    hook();
    if (start_ns != 0) stop(start_ns);
  }

  std::atomic<int64_t> runs = 0;
  std::atomic<int64_t> total_ns = 0;

 private:
  // A prime, so that it meets both ends of a call, and every call of a short loop.
  static constexpr int kStride = 31;
  // A run that seems longer was preempted, and would count many times over.
  static constexpr int64_t kLongestRunNs = 200'000;

  // 0 for a run that is not timed. Inlined, it would let the compiler give timed runs a copy of the hook,
  // whose stacks would be new to the sampler and so far dearer than the usual ones.
  __attribute__((noinline)) static int64_t start() {
    static thread_local uint32_t runs_of_thread = 0;
    if (++runs_of_thread % kStride != 0) return 0;
    // Two readings tell what a reading costs, which is not the hook's.
    const int64_t before_ns = steady_ns();
    return 2 * steady_ns() - before_ns;
  }

  void stop(int64_t start_ns) {
    total_ns.fetch_add(kStride * std::min(steady_ns() - start_ns, kLongestRunNs), std::memory_order_relaxed);
    runs.fetch_add(kStride, std::memory_order_relaxed);
  }
};

}  // namespace gpuinject::inject
