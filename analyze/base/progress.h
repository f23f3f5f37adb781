#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace gpuinject::analyze {

// How far a piece of work has come.
class Progress {
 public:
  // Returns whether it showed anything. With no activity, it erases what it showed.
  static inline bool (*display)(std::string_view activity, int64_t percent) = nullptr;

  Progress(std::string activity, int64_t total) : activity_(std::move(activity)), total_(total) {
    advance(0);
  }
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
