#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace gpuinject::analyze {

// Shows how far a piece of work has come, on stderr, if that is a terminal and the program has been running
// for a second. The line is erased when the work ends.
class Progress {
 public:
  Progress(std::string activity, int64_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Safe from any thread. It reads the clock, so call it every few thousand records.
  void advance(int64_t amount);

 private:
  std::string activity_;
  int64_t total_;
  std::atomic<int64_t> done_ = 0;
  std::atomic<int64_t> shown_percent_ = -1;
};

}  // namespace gpuinject::analyze
