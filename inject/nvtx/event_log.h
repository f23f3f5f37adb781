// NVTX events on their way from the program's threads to the writer.
//
// The tracer implements NVTX itself. Going through CUPTI would load it into processes that never use CUDA or
// that fork first, would hold ranges back behind unfinished kernels, and cannot tell the two kinds of range
// apart.
#pragma once

#include <sched.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "inject/record_queue.h"
#include "schema/records.h"

namespace gpuinject::inject {

struct NvtxEvent {
  enum class Type : uint8_t { kPush, kPop, kStart, kEnd, kMark };
  // What most events lack.
  struct Details {
    uint64_t id = 0;
    int64_t category = schema::kUnknown;
    int64_t color = schema::kUnknown;
    decltype(schema::Range::payload) payload;
  };

  Type type{};
  const std::string* domain = nullptr;  // lives for good; null for the default domain
  std::string_view name;
  const Details* details = nullptr;
};

// Half the cost of a mutex where it is almost never contended.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

// One thread's events. Only the flusher ever contends for its lock.
class NvtxLog {
 public:
  explicit NvtxLog(RecordQueue& queue);

  void append(const NvtxEvent& event);
  void hand_over();

 private:
  void submit_locked();

  RecordQueue& queue_;
  const int64_t tid_;
  SpinLock mutex_;
  Buffer buffer_;
  uint64_t buffers_started_ = 0;
};

class NvtxLogs {
 public:
  explicit NvtxLogs(RecordQueue& queue) : queue_(queue) {}

  // For the calling thread, which keeps it for as long as it lives.
  std::shared_ptr<NvtxLog> add_thread();
  // Queues all events so far.
  void hand_over();

 private:
  RecordQueue& queue_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<NvtxLog>> logs_;
};

// On the writer thread.
void decode_nvtx(const Buffer& buffer, Recorder& recorder);

}  // namespace gpuinject::inject
