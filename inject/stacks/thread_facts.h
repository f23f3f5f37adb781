// Carries what the host sampler learns about threads, besides their stacks, to the writer's thread.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "schema/records.h"

namespace gpuinject::inject {

struct ThreadFact {
  pid_t tid = 0;
  std::variant<std::string, schema::ThreadState, schema::CoreWait> what;  // the text is its name
  pid_t holder_tid = 0;
};

class ThreadFacts {
 public:
  // A process that never makes a context has no writer to take them.
  void add(ThreadFact fact) {
    constexpr size_t kMostWaiting = 100'000;
    const std::lock_guard lock(mutex_);
    if (facts_.size() < kMostWaiting) facts_.push_back(std::move(fact));
  }

  std::vector<ThreadFact> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(facts_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<ThreadFact> facts_;
};

}  // namespace gpuinject::inject
