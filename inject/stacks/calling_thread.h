#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "inject/stacks/call_sampler.h"
#include "inject/stacks/python_reader.h"
#include "inject/stacks/sample_queue.h"
#include "inject/stacks/thread_facts.h"
#include "inject/stacks/unwinder.h"
#include "inject/stacks/watched_threads.h"

namespace gpuinject::inject {

// What all threads share.
struct Sampling {
  std::optional<PythonRuntime> python;
  std::atomic<int64_t> calls_to_take_in_full{0};
  std::atomic<int64_t> calls_to_rehearse{4000};
  std::atomic<bool> paused{false};
  std::atomic<bool> stopped{false};
  WatchedThreads threads;
  SampleQueue queue;
  bool states = false;
  ThreadFacts facts;
};

// Samples the calls of the thread that it is made on.
class CallingThread {
 public:
  explicit CallingThread(Sampling& sampling);
  ~CallingThread() { self_->ended = true; }

  // Decides on a call that repeats the last. If it is not skipped, it stands for those that are.
  bool skips_repeat();
  void enter();
  void exit(uint32_t correlation_id, Unwinder::Start start);
  std::shared_ptr<Stack> keep_present(Unwinder::Start start);

 private:
  struct EarlierCall {
    uint32_t correlation_id = 0;
    std::shared_ptr<const NativeStack> unsampled_stack;
  };

  void publish_python_state();
  int64_t weigh(uint64_t site, int64_t elapsed_ns);
  void sample_native(uint32_t correlation_id, const Unwinder::Start& start, int64_t now_ns);
  void sample_python(uint32_t correlation_id, Unwinder::Start start, int64_t now_ns);
  Access access() const;
  // Leaves the Python frames in python_stack_.
  std::shared_ptr<const NativeStack> read_stack(Unwinder::Start start);
  void add_caller_of_backward();

  Sampling& sampling_;
  const std::shared_ptr<WatchedThread> self_;
  int depth_ = 0;
  int64_t stands_for_ = 1;
  CallSampler sampler_;
  Unwinder unwinder_;
  EarlierCall earlier_;
  std::optional<PythonReader> python_;
  PythonStack python_stack_;
  const bool is_main_;
  bool has_read_python_ = false;
};

}  // namespace gpuinject::inject
