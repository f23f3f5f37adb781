#include "inject/cupti/buffers.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "inject/support/clock.h"
#include "inject/support/guest.h"
#include "schema/call_names.h"

namespace gpuinject::inject {
namespace {

constexpr size_t kSmallestCapacity = size_t{2} << 10;
constexpr size_t kFirstLargestCapacity = size_t{16} << 10;
constexpr size_t kLargestCapacity = size_t{64} << 10;
// A thread that fills its buffer sooner gets a larger one.
constexpr int64_t kShortestFillNs = 10 * kMillisecond;
// How much of the GPU's time one buffer should cover.
constexpr int64_t kLongestSpanNs = 200 * kMillisecond;

// CUPTI passes no context to these callbacks.
std::atomic<CuptiBuffers*> armed{nullptr};

size_t scaled_down(size_t bytes, int64_t actual_ns, int64_t wanted_ns) {
  return std::max(std::bit_floor(bytes * wanted_ns / actual_ns), kSmallestCapacity);
}

}  // namespace

CuptiBuffers::CuptiBuffers(const Cupti& cupti, RecordQueue& queue)
    : cupti_(cupti), queue_(queue), largest_capacity_(kFirstLargestCapacity) {}

CUptiResult CuptiBuffers::register_callbacks() {
  armed = this;
  uint8_t on = 1;
  size_t size = sizeof(on);
  // Where this fails, CUPTI zeroes the buffers again, which only costs time.
  cupti_.set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &on);
  // So that a kernel that hangs holds back only its own thread's records. It is the default from CUPTI 13 on.
  if (cupti_.version >= kCupti12_3)
    cupti_.set_attribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &size, &on);
  return cupti_.register_buffer_callbacks(on_request, on_return);
}

void CuptiBuffers::disarm() { armed = nullptr; }

CUptiResult CuptiBuffers::flush(bool forced) {
  if (forced) forcing_ = true;
  const CUptiResult result = cupti_.flush_all(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  if (forced) forcing_ = false;
  return result;
}

size_t CuptiBuffers::next_capacity() const {
  thread_local size_t capacity = kSmallestCapacity;
  thread_local int64_t last_request_ns = 0;
  const int64_t now_ns = steady_ns();
  const int64_t fill_ns = now_ns - std::exchange(last_request_ns, now_ns);
  if (fill_ns < kShortestFillNs) capacity *= 2;
  if (fill_ns > 4 * kShortestFillNs) capacity = scaled_down(capacity, fill_ns, 4 * kShortestFillNs);
  return capacity = std::min(capacity, largest_capacity_.load(std::memory_order_relaxed));
}

void CuptiBuffers::observe_pace(const Buffer& buffer, int64_t gpu_span_ns) {
  const size_t largest = largest_capacity_;
  if (gpu_span_ns > kLongestSpanNs) {
    largest_capacity_ = std::min(largest, scaled_down(buffer.used, gpu_span_ns, kLongestSpanNs));
  } else if (gpu_span_ns < kLongestSpanNs / 4 && buffer.used > largest / 2) {
    largest_capacity_ = std::min(2 * largest, kLargestCapacity);
  }
}

void CuptiBuffers::on_request(uint8_t** data, size_t* size, size_t* most_records) {
  Buffer buffer;
  if (CuptiBuffers* self = armed) {
    guarded([&] {
      buffer = self->queue_.acquire(self->next_capacity());
      ++self->requests_;
      const std::lock_guard lock(self->mutex_);
      self->held_[buffer.data] = buffer;
    });
  }
  if (buffer.data == nullptr) {
    buffer = {.data = static_cast<uint8_t*>(std::calloc(kSmallestCapacity, 1)),
              .capacity = kSmallestCapacity};
  }
  *data = buffer.data;
  *size = buffer.capacity;
  *most_records = 0;
}

void CuptiBuffers::on_return(CUcontext, uint32_t, uint8_t* data, size_t, size_t used) {
  if (CuptiBuffers* self = armed) guarded([&] { self->take_back(data, used); });
}

void CuptiBuffers::take_back(uint8_t* data, size_t used) {
  std::unique_lock lock(mutex_);
  const auto found = held_.find(data);
  if (found == held_.end()) {
    lock.unlock();
    return copy_foreign(data, used);
  }
  Buffer buffer = found->second;
  lock.unlock();
  buffer.used = used;
  buffer.may_be_unfinished = forcing_;
  if (!saw_use_ && shows_use(buffer)) saw_use_ = true;
  // It counts as held until it is queued, so that no claim that its time is stored can overtake it.
  queue_.submit(buffer, count_records);
  ++returns_;
  lock.lock();
  const auto entry = held_.find(data);
  const bool issued_again = entry == held_.end() || entry->second.issued_unix_ns != buffer.issued_unix_ns;
  if (!issued_again) held_.erase(entry);
  lock.unlock();
  if (shutting_down_) queue_.wait_until_stored(kSecond);
}

// CUPTI goes on filling the buffers of an earlier client with our records. We cannot know how to free those.
void CuptiBuffers::copy_foreign(const uint8_t* data, size_t used) {
  if (data == nullptr) return;
  if (!saw_foreign_buffer_.exchange(true)) {
    queue_.note(
        "foreign_buffers",
        "another tool in this program was collecting CUPTI's records without subscribing, and now gets "
        "none. Run the two tools one at a time.");
  }
  Buffer copy = queue_.acquire(std::bit_ceil(used));
  std::memcpy(copy.data, data, used);
  copy.used = used;
  queue_.submit(copy, count_records);
}

bool CuptiBuffers::shows_use(const Buffer& buffer) const {
  CUpti_Activity* record = nullptr;
  while (buffer.used > 0 && cupti_.get_next_record(buffer.data, buffer.used, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONTEXT) return true;
    if (record->kind != CUPTI_ACTIVITY_KIND_RUNTIME && record->kind != CUPTI_ACTIVITY_KIND_DRIVER) continue;
    const auto& call = *reinterpret_cast<const CUpti_ActivityAPI*>(record);
    if (call.returnValue != 0 && !schema::is_getter(cupti_.name_of(call))) return true;
  }
  return false;
}

int64_t CuptiBuffers::count_records(const Buffer& buffer) {
  const Cupti& cupti = armed.load()->cupti_;
  int64_t count = 0;
  CUpti_Activity* record = nullptr;
  while (buffer.used > 0 && cupti.get_next_record(buffer.data, buffer.used, &record) == CUPTI_SUCCESS)
    ++count;
  return count;
}

std::optional<int64_t> CuptiBuffers::oldest_held_unix_ns() {
  const std::lock_guard lock(mutex_);
  std::optional<int64_t> oldest;
  for (const auto& entry : held_) {
    oldest = std::min(entry.second.issued_unix_ns, oldest.value_or(INT64_MAX));
  }
  return oldest;
}

void CuptiBuffers::expect_shutdown() {
  shutting_down_ = true;
  queue_.wait_until_stored(kSecond);
}

}  // namespace gpuinject::inject
