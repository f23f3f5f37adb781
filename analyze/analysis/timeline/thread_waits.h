// Waits that no single call shows: runs of polls, and waits that a thread hands to another.
#pragma once

#include <vector>

#include "analyze/analysis/timeline/waits.h"

namespace gpuinject::analyze {

class PollRuns {
 public:
  explicit PollRuns(const Process& process) : process_(process), runs_(process.threads.size()) {}

  // These append to `waits` each run that ends and was a wait.
  void add(Index call, Index awaited, BigVector<Wait>& waits);
  void end(Index thread, BigVector<Wait>& waits) {
    if (runs_[thread].open) close(runs_[thread], waits);
  }

 private:
  struct Run {
    Wait wait;
    bool open = false;
    bool found_busy = false;
  };

  static void close(Run& run, BigVector<Wait>& waits);

  const Process& process_;
  std::vector<Run> runs_;
};

// If a thread that submits work slept while this wait ran on a helper thread, makes the wait that thread's.
void recognise_hand_off(const Process& process, Wait& wait);

// JAX waits by queueing a host function that wakes it, so its waits have no call. They are known by a thread
// that is blocked on a lock until just when the work before such a function ends.
void add_waits_for_host_functions(const Process& process, BigVector<Wait>& waits);

}  // namespace gpuinject::analyze
