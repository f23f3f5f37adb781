// Records that the tracer makes itself, on their way from the program's threads to the writer.
#pragma once

#include <sched.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "inject/record_queue.h"

namespace gpuinject::inject {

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

template <class Value>
void put_value(Buffer& buffer, const Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>);
  std::memcpy(buffer.data + buffer.used, &value, sizeof(value));
  buffer.used += sizeof(value);
}

template <class Value>
Value take_value(const uint8_t*& cursor) {
  Value value;
  std::memcpy(&value, cursor, sizeof(value));
  cursor += sizeof(value);
  return value;
}

struct LogFormat {
  Buffer::Source source;
  int64_t (*count_records)(const Buffer&);
};

// One thread's records. Only the flusher ever contends for its lock.
class ThreadLog {
 public:
  static constexpr size_t kBufferBytes = size_t{32} << 10;
  // A buffer is this and then records.
  struct Header {
    int64_t tid;
    uint64_t number;
  };

  ThreadLog(RecordQueue& queue, LogFormat format);

  // Calls `write` with a buffer that has room for `most_bytes`.
  template <class Write>
  void append(size_t most_bytes, Write write) {
    std::unique_lock lock(mutex_);
    if (buffer_.used + most_bytes > buffer_.capacity) start_buffer(lock);
    write(buffer_);
  }
  void hand_over();

 private:
  void start_buffer(std::unique_lock<SpinLock>& lock);
  void submit_locked();

  RecordQueue& queue_;
  const LogFormat format_;
  const int64_t tid_;
  SpinLock mutex_;
  Buffer buffer_;
  uint64_t buffers_started_ = 0;
};

class ThreadLogs {
 public:
  explicit ThreadLogs(RecordQueue& queue) : queue_(queue) {}

  // For the calling thread, which keeps it for as long as it lives.
  std::shared_ptr<ThreadLog> add_thread(LogFormat format);
  // Queues all records so far.
  void hand_over();

 private:
  RecordQueue& queue_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<ThreadLog>> logs_;
};

}  // namespace gpuinject::inject
