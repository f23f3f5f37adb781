#include "inject/stacks/host_sampler.h"

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

namespace gpuinject::inject {
namespace {

constexpr int64_t kShortestGapNs = 300'000;
constexpr int64_t kShortestIntervalNs = 2'000'000;
constexpr int64_t kLongestIntervalNs = 100'000'000;
constexpr int64_t kRestPerWork = 10;

// The longer a gap has lasted, the less each further sample says.
int64_t interval_after(int64_t gap_ns) { return std::min(gap_ns / 32, kLongestIntervalNs); }

class HostSampler {
 public:
  HostSampler(Sampling& sampling, const std::function<int64_t()>& trace_time_ns)
      : sampling_(sampling), trace_time_ns_(trace_time_ns), reader_(*sampling.python) {}

  // Returns how long the process has been away from CUDA.
  int64_t tick(int64_t now_ns, int64_t elapsed_ns) {
    const WatchedThreads::List threads = sampling_.threads.list();
    int64_t quiet_ns = INT64_MAX;
    for (const auto& thread : threads) quiet_ns = std::min(quiet_ns, now_ns - thread->left_cuda_ns);
    if (quiet_ns < kShortestGapNs || sampling_.paused) return 0;
    for (const auto& thread : threads) {
      if (thread->in_cuda) quiet_ns = 0;
      if (!thread->in_cuda && !thread->ended) sample(*thread, now_ns, elapsed_ns);
    }
    return quiet_ns;
  }

 private:
  void sample(WatchedThread& thread, int64_t now_ns, int64_t elapsed_ns) {
    const int64_t gap_start_ns = thread.left_cuda_ns;
    if (std::exchange(thread.gap_start_ns, gap_start_ns) != gap_start_ns) {
      thread.unsampled_ns = 0;
      // After a long sleep of the sampler's, most of the time belongs to an earlier gap.
      elapsed_ns = std::min(elapsed_ns, std::max(now_ns - gap_start_ns, 2 * kShortestIntervalNs));
    }
    thread.unsampled_ns += elapsed_ns;
    if (thread.unsampled_ns < interval_after(now_ns - gap_start_ns)) return;

    const int64_t time_ns = trace_time_ns_();
    reader_.read(thread.python(), Access::kChecked, stack_);
    if (stack_.empty() || thread.in_cuda || thread.left_cuda_ns != gap_start_ns) return;
    sampling_.queue.add(
        {.tid = thread.tid, .time_ns = time_ns, .weight = std::exchange(thread.unsampled_ns, 0)}, nullptr,
        stack_);
  }

  Sampling& sampling_;
  const std::function<int64_t()>& trace_time_ns_;
  PythonReader reader_;
  PythonStack stack_;
};

}  // namespace

void sample_host(Sampling& sampling, const std::function<int64_t()>& trace_time_ns) {
  HostSampler sampler(sampling, trace_time_ns);
  int64_t last_ns = steady_ns();
  std::mt19937_64 random(last_ns);
  while (!sampling.stopped) {
    const int64_t now_ns = steady_ns();
    const int64_t quiet_ns = sampler.tick(now_ns, now_ns - std::exchange(last_ns, now_ns));
    const int64_t rest_ns = std::max(interval_after(quiet_ns) / 4, (steady_ns() - now_ns) * kRestPerWork);
    const int64_t mean_ns = std::clamp(rest_ns, kShortestIntervalNs, kLongestIntervalNs);
    std::this_thread::sleep_for(std::chrono::nanoseconds(mean_ns / 2 + random() % mean_ns));
  }
}

}  // namespace gpuinject::inject
