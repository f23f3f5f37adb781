// CUPTI's two buffer callbacks, and what is known from them. They run under CUPTI's lock, on any thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "inject/cupti/library.h"
#include "inject/record_queue.h"

namespace gpuinject::inject {

// CUPTI withholds a buffer while any record in it is unfinished, and a kill loses what is withheld. So
// buffers are only as large as the pace of the program calls for. There is one of these, never destroyed.
class CuptiBuffers {
 public:
  CuptiBuffers(const Cupti& cupti, RecordQueue& queue);

  CUptiResult register_callbacks();
  // For the child of a fork, where the queue's lock may be held for good.
  static void disarm();

  // A forced flush also delivers unfinished records, which then never get their times.
  CUptiResult flush(bool forced);

  // When the oldest buffer that CUPTI still holds was given to it.
  std::optional<int64_t> oldest_held_unix_ns();
  int64_t requests() const { return requests_; }
  int64_t returns() const { return returns_; }
  // Whether a returned buffer shows more than that the program looked at the GPUs.
  bool saw_use() const { return saw_use_; }

  // From the writer: how long the GPU took for the work in a buffer.
  void observe_pace(const Buffer& buffer, int64_t gpu_span_ns);

  // CUPTI is shutting down, and frees the names that records point to once it has returned their buffers.
  void expect_shutdown();

 private:
  static void CUPTIAPI on_request(uint8_t** data, size_t* size, size_t* most_records);
  static void CUPTIAPI on_return(CUcontext, uint32_t, uint8_t* data, size_t size, size_t used);
  static int64_t count_records(const Buffer& buffer);
  size_t next_capacity() const;
  bool shows_use(const Buffer& buffer) const;
  void take_back(uint8_t* data, size_t used);
  void copy_foreign(const uint8_t* data, size_t used);

  const Cupti& cupti_;
  RecordQueue& queue_;
  std::mutex mutex_;
  std::unordered_map<uint8_t*, Buffer> held_;
  std::atomic<size_t> largest_capacity_;
  std::atomic<int64_t> requests_ = 0;
  std::atomic<int64_t> returns_ = 0;
  std::atomic<bool> saw_use_ = false;
  std::atomic<bool> forcing_ = false;
  std::atomic<bool> shutting_down_ = false;
  std::atomic<bool> saw_foreign_buffer_ = false;
};

}  // namespace gpuinject::inject
