#pragma once

#include <condition_variable>
#include <mutex>
#include <utility>

namespace gpuinject::analyze {

// Passes batches from one thread to another by swapping, so that their buffers go round and are reused.
template <class Batch>
class BatchPipe {
 public:
  // Leaves a used batch in `batch`. False if the pipe is closed.
  bool send(Batch& batch) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !full_ || closed_; });
    if (closed_) return false;
    exchange(batch);
    return true;
  }

  // False once the pipe is closed and empty.
  bool receive(Batch& batch) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return full_ || closed_; });
    if (!full_) return false;
    exchange(batch);
    return true;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  void exchange(Batch& batch) {
    std::swap(batch, slot_);
    full_ = !full_;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Batch slot_;
  bool full_ = false;
  bool closed_ = false;
};

}  // namespace gpuinject::analyze
