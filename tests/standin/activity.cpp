#include "tests/standin/activity.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace standin {

void Activity::require_access() const {
  if (off_limits_) broken_rule("no call may follow a refused subscription");
}

bool Activity::wants(CUpti_ActivityKind kind) {
  return !shut_down_ && kind != silent_kind_ && (kind >= CUPTI_ACTIVITY_KIND_COUNT || kinds_.at(kind));
}

bool Activity::wants(const Function& function) {
  const bool is_runtime = function.domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  return wants(is_runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER) ||
         (!shut_down_ && calls.at(function.domain).at(function.id));
}

bool Activity::intercepts(const Function& function) {
  // The callback is read last, since a client turns it on before it turns the records off.
  return calls.at(function.domain).at(function.id) || callbacks.at(function.domain).at(function.id);
}

CUptiResult Activity::subscribe(CUpti_CallbackFunc callback, const char* name, std::string& holder) {
  const std::lock_guard lock(mutex_);
  holder = subscriber_name_;
  if (subscriber_ != nullptr) {
    off_limits_ = std::strcmp(name, "gpuinject") == 0;
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  subscriber_ = callback;
  subscriber_name_ = name;
  return CUPTI_SUCCESS;
}

CUptiResult Activity::register_callbacks(CUpti_BuffersCallbackRequestFunc request,
                                         CUpti_BuffersCallbackCompleteFunc complete) {
  require_access();
  const std::lock_guard lock(mutex_);
  request_ = request;
  complete_ = complete;
  pid_ = getpid();
  return CUPTI_SUCCESS;
}

CUptiResult Activity::enable(CUpti_ActivityKind kind, bool on) {
  require_access();
  if (on && kind == CUPTI_ACTIVITY_KIND_KERNEL) broken_rule("KERNEL serialises the GPU");
  if (on && kind == CUPTI_ACTIVITY_KIND_MARKER_DATA && !kinds_[CUPTI_ACTIVITY_KIND_MARKER]) {
    broken_rule("MARKER comes before MARKER_DATA");
  }
  if (kind == refused_kind_) return CUPTI_ERROR_NOT_COMPATIBLE;
  kinds_.at(kind) = on;
  return CUPTI_SUCCESS;
}

Activity::Buffer Activity::request_buffer() {
  Buffer buffer;
  size_t most_records = 0;
  request_(&buffer.data, &buffer.size, &most_records);
  if (buffer.data == nullptr) broken_rule("a buffer must not be null");
  const bool zeroed = buffer.data[0] == 0 && std::memcmp(buffer.data, buffer.data + 1, buffer.size - 1) == 0;
  if (client_zeroes_buffers && !zeroed) broken_rule("a buffer must be zeroed");
  return buffer;
}

void Activity::add_record(const void* record, size_t size, InFlight in_flight) {
  thread_local const pid_t tid = gettid();
  const std::lock_guard lock(mutex_);
  if (request_ == nullptr) return;
  Buffer& buffer = filling_[buffer_for_each_thread_ ? tid : 0];
  if (buffer.used + sizeof(RecordSize) + size > buffer.size) {
    if (buffer.data != nullptr) full_.push_back(std::move(buffer));
    for (const uint64_t present = now(); !full_.empty() && full_.front().finished_at <= present;
         full_.pop_front()) {
      deliver(full_.front());
    }
    buffer = request_buffer();
  }
  const RecordSize stored_size = size;
  std::memcpy(buffer.data + buffer.used, &stored_size, sizeof(stored_size));
  buffer.used += sizeof(stored_size);
  std::memcpy(buffer.data + buffer.used, record, size);
  if (in_flight.end != 0) buffer.times_of_work.push_back(buffer.used + in_flight.start_offset);
  buffer.used += size;
  buffer.finished_at = std::max(buffer.finished_at, in_flight.end);
}

// Work that has not finished comes back with no times.
void Activity::deliver(Buffer& buffer) {
  const uint64_t present = now();
  for (const size_t offset : buffer.times_of_work) {
    auto* times = reinterpret_cast<uint64_t*>(buffer.data + offset);
    if (times[1] > present) times[0] = times[1] = 0;
  }
  collect_graph_times();
  complete_(nullptr, 0, buffer.data, buffer.size, buffer.used);
}

void Activity::deliver_finished(bool forced) {
  const std::lock_guard lock(mutex_);
  const auto try_to_deliver = [&](Buffer& buffer) {
    if (!forced && buffer.finished_at > now()) return false;
    deliver(buffer);
    return true;
  };
  full_.remove_if(try_to_deliver);
  for (auto entry = filling_.begin(); entry != filling_.end();) {
    entry = try_to_deliver(entry->second) ? filling_.erase(entry) : std::next(entry);
  }
}

CUptiResult Activity::flush(bool forced) {
  require_access();
  if (pid_ == 0) return CUPTI_ERROR_INVALID_OPERATION;
  while (flush_hangs_ || pid_ != getpid()) sleep(1);
  if (flush_us_ > 0) usleep(flush_us_);
  deliver_finished(forced);
  return CUPTI_SUCCESS;
}

void Activity::call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (!shut_down_ && callbacks.at(domain).at(id)) subscriber_.load()(nullptr, domain, id, data);
}

void Activity::cause_fault(std::string_view name, int64_t value) {
  if (name == "flush_hangs") flush_hangs_ = true;
  if (name == "flush_us") flush_us_ = value;
  if (name == "dropped") dropped += value;
  if (name == "refuse_kind") refused_kind_ = value;
  if (name == "silence_kind") silent_kind_ = value;
  if (name != "fatal") return;
  CUpti_StateData state{};
  state.notification = {CUPTI_ERROR_UNKNOWN, "the stand-in has failed"};
  call_back(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &state);
  shut_down_ = true;
  deliver_finished(true);
}

}  // namespace standin
