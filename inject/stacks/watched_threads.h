// What threads that call CUDA tell other threads about themselves.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "inject/stacks/python_reader.h"

namespace gpuinject::inject {

inline int64_t steady_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct WatchedThread {
  const pid_t tid = gettid();
  const pthread_t handle = pthread_self();
  std::atomic<uintptr_t> python_state{0};
  std::atomic<int64_t> left_cuda_ns{steady_ns()};
  std::atomic<bool> in_cuda{false};
  std::atomic<bool> ended{false};

  // The host sampler's own: time in the present gap that no sample stands for yet.
  int64_t gap_start_ns = 0;
  int64_t unsampled_ns = 0;
  int64_t delay_ns = -1;  // its time without a core, as last read

  PythonThread python() const { return {python_state.load(std::memory_order_relaxed), handle}; }
};

class WatchedThreads {
 public:
  using List = std::vector<std::shared_ptr<WatchedThread>>;

  std::shared_ptr<WatchedThread> add_this_thread() {
    const std::lock_guard lock(mutex_);
    std::erase_if(threads_, [](const auto& thread) { return thread->ended.load(); });
    return threads_.emplace_back(std::make_shared<WatchedThread>());
  }

  List list() const {
    const std::lock_guard lock(mutex_);
    return threads_;
  }

 private:
  mutable std::mutex mutex_;
  List threads_;
};

}  // namespace gpuinject::inject
