#include "inject/stacks/host_sampler.h"

#include <algorithm>
#include <random>
#include <thread>
#include <unordered_set>
#include <utility>

#include "inject/stacks/python_threads.h"
#include "inject/stacks/scheduler.h"

namespace gpuinject::inject {
namespace {

using schema::HostState;

constexpr int64_t kShortestGapNs = 300'000;
constexpr int64_t kShortestIntervalNs = 2'000'000;
constexpr int64_t kLongestIntervalNs = 100'000'000;
constexpr int64_t kRestPerWork = 10;
constexpr int64_t kTimeBetweenRoundsNs = 50'000'000;
// Every thread waits for a core now and then, such as when it wakes.
constexpr int64_t kShortestCoreWaitNs = 1'000'000;
constexpr size_t kMostNamesRemembered = 10'000;

// The longer a gap has lasted, the less each further sample says.
int64_t interval_after(int64_t gap_ns) { return std::min(gap_ns / 32, kLongestIntervalNs); }

class HostSampler {
 public:
  HostSampler(Sampling& sampling, const std::function<int64_t()>& trace_time_ns)
      : sampling_(sampling), trace_time_ns_(trace_time_ns) {
    if (!sampling.python) return;
    reader_.emplace(*sampling.python);
    interpreter_.emplace(*sampling.python);
  }

  // Returns how long the process has been away from CUDA.
  int64_t tick(int64_t now_ns, int64_t elapsed_ns) {
    threads_ = sampling_.threads.list();
    if (sampling_.states && now_ns - last_round_ns_ >= kTimeBetweenRoundsNs) make_round(now_ns);
    int64_t quiet_ns = INT64_MAX;
    for (const auto& thread : threads_) quiet_ns = std::min(quiet_ns, now_ns - thread->left_cuda_ns);
    if (quiet_ns < kShortestGapNs || sampling_.paused) return 0;
    for (const auto& thread : threads_) {
      if (thread->in_cuda) quiet_ns = 0;
      if (!thread->in_cuda && !thread->ended) sample(*thread, now_ns, elapsed_ns);
    }
    return quiet_ns;
  }

  // What threads did during a pause is not known.
  void resume() {
    for (const auto& thread : sampling_.threads.list()) thread->delay_ns = -1;
  }

 private:
  // A wait for a core can fall anywhere, inside calls too, so it is counted and not sampled.
  void make_round(int64_t now_ns) {
    const int64_t length_ns = now_ns - std::exchange(last_round_ns_, now_ns);
    for (const auto& thread : threads_) {
      if (thread->ended) continue;
      learn_name(thread->tid, thread->python());
      const std::optional<int64_t> delay_ns = run_queue_delay_ns(thread->tid);
      const int64_t before_ns = std::exchange(thread->delay_ns, delay_ns.value_or(-1));
      if (before_ns < 0 || thread->delay_ns - before_ns < kShortestCoreWaitNs) continue;
      const int64_t time_ns = trace_time_ns_();
      schema::CoreWait wait{
          {}, time_ns - length_ns, time_ns, std::min(thread->delay_ns - before_ns, length_ns)};
      describe_cores(thread->tid, wait);
      sampling_.facts.add({thread->tid, wait});
    }
  }

  void learn_name(pid_t tid, const PythonThread& thread) {
    if (!reader_ || !interpreter_ || thread.state == 0) return;
    if (named_.size() > kMostNamesRemembered) named_.clear();
    if (!named_.insert(tid).second) return;
    if (std::string name = interpreter_->name_of(thread, *reader_); !name.empty())
      sampling_.facts.add({tid, std::move(name)});
  }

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
    PythonThread holder;
    const std::optional<HostState> state = sampling_.states ? state_of(thread, holder) : std::nullopt;
    stack_.clear();
    if (reader_) reader_->read(thread.python(), Access::kChecked, stack_);
    if ((stack_.empty() && !state) || thread.in_cuda || thread.left_cuda_ns != gap_start_ns) return;
    const int64_t weight_ns = std::exchange(thread.unsampled_ns, 0);
    if (!stack_.empty())
      sampling_.queue.add({.tid = thread.tid, .time_ns = time_ns, .weight = weight_ns}, nullptr, stack_);
    if (!state) return;
    const pid_t holder_tid = holder.state != 0 ? sample_holder(holder, time_ns) : 0;
    sampling_.facts.add({thread.tid, schema::ThreadState{{}, time_ns, weight_ns, *state}, holder_tid});
  }

  // Sets `holder` to the other thread that runs Python, if this one waits for the GIL or for a lock.
  std::optional<HostState> state_of(const WatchedThread& thread, PythonThread& holder) {
    const std::optional<KernelView> view = view_thread(thread.tid);
    if (!view) return {};
    const bool waits = view->state == HostState::kLock;
    if (!interpreter_ || (!waits && view->state != HostState::kRunning)) return view->state;
    const bool collects = interpreter_->is_collecting();
    if (!waits)
      return collects && interpreter_->gil_holder().owner == thread.handle ? HostState::kGc
                                                                           : HostState::kRunning;
    holder = interpreter_->gil_holder();
    if (holder.owner == thread.handle) holder = {};
    return !interpreter_->is_gil(view->futex) ? HostState::kLock
           : collects                         ? HostState::kGc
                                              : HostState::kGil;
  }

  // A thread that never calls CUDA is sampled only here. Its samples share the time that others spend
  // waiting.
  pid_t sample_holder(const PythonThread& holder, int64_t time_ns) {
    const pid_t tid = interpreter_ ? interpreter_->tid_of(holder) : 0;
    if (tid == 0 || !reader_ ||
        std::ranges::any_of(threads_, [&](const auto& thread) { return thread->tid == tid; }))
      return tid;
    learn_name(tid, holder);
    const int64_t weight_ns = std::min(time_ns - last_holder_sample_ns_, 2 * kShortestIntervalNs);
    if (weight_ns < kShortestGapNs) return tid;
    last_holder_sample_ns_ = time_ns;
    reader_->read(holder, Access::kChecked, stack_);
    if (!stack_.empty())
      sampling_.queue.add({.tid = tid, .time_ns = time_ns, .weight = weight_ns}, nullptr, stack_);
    return tid;
  }

  Sampling& sampling_;
  const std::function<int64_t()>& trace_time_ns_;
  std::optional<PythonReader> reader_;
  std::optional<PythonThreads> interpreter_;
  WatchedThreads::List threads_;
  PythonStack stack_;
  std::unordered_set<pid_t> named_;
  int64_t last_round_ns_ = 0;
  int64_t last_holder_sample_ns_ = 0;
};

}  // namespace

void sample_host(Sampling& sampling, const std::function<int64_t()>& trace_time_ns) {
  HostSampler sampler(sampling, trace_time_ns);
  int64_t last_ns = steady_ns();
  std::mt19937_64 random(last_ns);
  while (!sampling.stopped) {
    if (sampling.paused) {
      sampling.paused.wait(true);
      sampler.resume();
      last_ns = steady_ns();
    }
    const int64_t now_ns = steady_ns();
    const int64_t quiet_ns = sampler.tick(now_ns, now_ns - std::exchange(last_ns, now_ns));
    const int64_t rest_ns = std::max(interval_after(quiet_ns) / 4, (steady_ns() - now_ns) * kRestPerWork);
    const int64_t mean_ns = std::clamp(rest_ns, kShortestIntervalNs, kLongestIntervalNs);
    std::this_thread::sleep_for(std::chrono::nanoseconds(mean_ns / 2 + random() % mean_ns));
  }
}

}  // namespace gpuinject::inject
