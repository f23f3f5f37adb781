// The state of the stand-in CUPTI.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "tests/standin/driver.h"

namespace standin {

// Each record follows its size, so a client that strides by sizeof goes wrong at once.
using RecordSize = uint64_t;

class Activity : public Tool {
 public:
  explicit Activity(bool buffer_for_each_thread) : buffer_for_each_thread_(buffer_for_each_thread) {}

  bool wants(CUpti_ActivityKind kind) override;
  bool wants(const Function& function) override;
  bool intercepts(const Function& function) override;
  void add_record(const void* record, size_t size, InFlight in_flight) override;
  void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) override;
  void cause_fault(std::string_view name, int64_t value) override;

  CUptiResult subscribe(CUpti_CallbackFunc callback, const char* name, std::string& holder);
  CUptiResult register_callbacks(CUpti_BuffersCallbackRequestFunc request,
                                 CUpti_BuffersCallbackCompleteFunc complete);
  CUptiResult enable(CUpti_ActivityKind kind, bool on);
  CUptiResult flush(bool forced);

  static constexpr size_t kIds = 1024;
  using Switches = std::array<std::array<std::atomic<bool>, kIds>, CUPTI_CB_DOMAIN_SIZE>;
  Switches callbacks{};
  Switches calls{};
  std::atomic<size_t> dropped = 0;
  std::atomic<bool> client_zeroes_buffers = false;

 private:
  struct Buffer {
    uint8_t* data = nullptr;
    size_t size = 0;
    size_t used = 0;
    uint64_t finished_at = 0;
    std::vector<size_t> times_of_work;
  };

  void require_access() const;
  Buffer request_buffer();
  void deliver(Buffer& buffer);
  void deliver_finished(bool forced);

  const bool buffer_for_each_thread_;
  std::mutex mutex_;
  std::array<std::atomic<bool>, kIds> kinds_{};
  std::atomic<CUpti_CallbackFunc> subscriber_ = nullptr;
  std::string subscriber_name_;
  CUpti_BuffersCallbackRequestFunc request_ = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete_ = nullptr;
  std::atomic<pid_t> pid_ = 0;
  std::map<pid_t, Buffer> filling_;
  std::list<Buffer> full_;

  std::atomic<bool> off_limits_ = false;
  std::atomic<bool> shut_down_ = false;
  std::atomic<bool> flush_hangs_ = false;
  std::atomic<int64_t> flush_us_ = 0;  // a real flush of 19,000 kernels takes about 2 ms
  std::atomic<int64_t> refused_kind_ = 0;
  std::atomic<int64_t> silent_kind_ = 0;
};

}  // namespace standin
