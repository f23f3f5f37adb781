#include "inject/record_queue.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "inject/store/recorder.h"
#include "inject/support/clock.h"

namespace gpuinject::inject {
namespace {

constexpr size_t kMostSpareBytes = size_t{8} << 20;
// Waking the writer costs the program a system call, so it waits until there is this much to do.
constexpr size_t kBytesThatWakeWriter = size_t{512} << 10;
// A writer that frees no buffer for this long is stuck, and the program goes on without it.
constexpr std::chrono::seconds kLongestWait{2};

}  // namespace

RecordQueue::RecordQueue(const schema::Settings& settings)
    : limit_bytes_(settings.queue_bytes), drop_on_overflow_(settings.drop_on_overflow) {}

void RecordQueue::wait_for_room(std::unique_lock<std::mutex>& lock) {
  const int64_t start_ns = steady_ns();
  while (queued_bytes_ > limit_bytes_ && writer_keeps_up_) {
    const size_t before = queued_bytes_;
    if (has_room_.wait_for(lock, kLongestWait) == std::cv_status::timeout && queued_bytes_ >= before) {
      writer_keeps_up_ = false;
    }
  }
  overflow_.waited_ns += steady_ns() - start_ns;
}

Buffer RecordQueue::acquire(size_t capacity) {
  Buffer buffer{.capacity = capacity};
  {
    std::unique_lock lock(mutex_);
    if (queued_bytes_ > limit_bytes_ && writer_keeps_up_ && !drop_on_overflow_) wait_for_room(lock);
    std::vector<uint8_t*>& spares = spares_[capacity];
    if (!spares.empty()) {
      buffer.data = spares.back();
      spares.pop_back();
      spare_bytes_ -= capacity;
    }
  }
  // From the C heap, because a tool that takes CUPTI over frees the buffers that it is given.
  if (buffer.data == nullptr) buffer.data = static_cast<uint8_t*>(std::calloc(capacity, 1));
  if (buffer.data == nullptr) throw std::bad_alloc();
  buffer.issued_unix_ns = unix_ns();
  return buffer;
}

void RecordQueue::submit(const Buffer& buffer, int64_t (*count_records)(const Buffer&)) {
  std::unique_lock lock(mutex_);
  const bool has_room = queued_bytes_ <= limit_bytes_ || (writer_keeps_up_ && !drop_on_overflow_);
  if (has_room && !closed_) {
    items_.push_back({.buffer = buffer});
    queued_bytes_ += buffer.capacity;
    if (queued_bytes_ >= kBytesThatWakeWriter) has_work_.notify_one();
    return;
  }
  lock.unlock();
  const int64_t records = closed_ ? 0 : count_records(buffer);
  std::free(buffer.data);
  if (records == 0) return;
  lock.lock();
  if (overflow_.dropped_records == 0 || buffer.issued_unix_ns < overflow_.first_drop_unix_ns) {
    overflow_.first_drop_unix_ns = buffer.issued_unix_ns;
  }
  overflow_.last_drop_unix_ns = unix_ns();
  overflow_.dropped_records += records;
}

void RecordQueue::post(Task task) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  items_.push_back({.task = std::move(task)});
  has_work_.notify_one();
}

void RecordQueue::note(const char* code, std::string message) {
  post([code, message = std::move(message)](Recorder& recorder) { recorder.note(code, message); });
}

void RecordQueue::lose_from(int64_t start_unix_ns, const char* kind, std::string detail) {
  post([=, detail = std::move(detail)](Recorder& recorder) {
    recorder.lose_from(start_unix_ns, kind, detail);
  });
}

void RecordQueue::attach_writer() {
  const std::lock_guard lock(mutex_);
  writer_keeps_up_ = true;
}

std::optional<RecordQueue::Item> RecordQueue::take(int64_t patience_ns) {
  std::unique_lock lock(mutex_);
  has_work_.wait_for(lock, std::chrono::nanoseconds(patience_ns), [this] { return !items_.empty(); });
  if (items_.empty()) return std::nullopt;
  Item item = std::move(items_.front());
  items_.pop_front();
  return item;
}

void RecordQueue::recycle(const Buffer& buffer) {
  std::memset(buffer.data, 0, buffer.capacity);
  std::unique_lock lock(mutex_);
  queued_bytes_ -= buffer.capacity;
  writer_keeps_up_ = !closed_;
  has_room_.notify_all();
  if (spare_bytes_ < kMostSpareBytes) {
    spares_[buffer.capacity].push_back(buffer.data);
    spare_bytes_ += buffer.capacity;
    return;
  }
  lock.unlock();
  std::free(buffer.data);
}

RecordQueue::Overflow RecordQueue::take_overflow() {
  const std::lock_guard lock(mutex_);
  return std::exchange(overflow_, {});
}

void RecordQueue::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  writer_keeps_up_ = false;
  for (const Item& item : items_) std::free(item.buffer.data);
  items_.clear();
  queued_bytes_ = 0;
  has_room_.notify_all();
}

void RecordQueue::wait_until_stored(int64_t patience_ns) {
  std::unique_lock lock(mutex_);
  has_work_.notify_one();
  has_room_.wait_for(lock, std::chrono::nanoseconds(patience_ns), [this] { return queued_bytes_ == 0; });
}

}  // namespace gpuinject::inject
