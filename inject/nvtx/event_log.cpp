#include "inject/nvtx/event_log.h"

#include <unistd.h>

#include <cstring>
#include <utility>

#include "inject/store/recorder.h"
#include "inject/support/clock.h"

namespace gpuinject::inject {
namespace {

constexpr size_t kBufferBytes = size_t{32} << 10;
constexpr size_t kLongestName = kBufferBytes / 2;

// A buffer is this and then events. An event is an EventHeader, its details if it has any, and its name.
struct BufferHeader {
  int64_t tid;
  uint64_t number;
};

struct EventHeader {
  int64_t unix_ns;
  const std::string* domain;
  uint16_t name_bytes;
  NvtxEvent::Type type;
  bool has_details;
};

template <class Value>
void put(Buffer& buffer, const Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>);
  std::memcpy(buffer.data + buffer.used, &value, sizeof(value));
  buffer.used += sizeof(value);
}

template <class Value>
Value take(const uint8_t*& cursor) {
  Value value;
  std::memcpy(&value, cursor, sizeof(value));
  cursor += sizeof(value);
  return value;
}

template <class Visit>
void for_each_event(const Buffer& buffer, Visit visit) {
  for (const uint8_t* cursor = buffer.data + sizeof(BufferHeader); cursor < buffer.data + buffer.used;) {
    const auto header = take<EventHeader>(cursor);
    const auto details = header.has_details ? take<NvtxEvent::Details>(cursor) : NvtxEvent::Details{};
    visit(header, details, std::string_view(reinterpret_cast<const char*>(cursor), header.name_bytes));
    cursor += header.name_bytes;
  }
}

int64_t count_events(const Buffer& buffer) {
  int64_t count = 0;
  for_each_event(buffer, [&](const auto&...) { ++count; });
  return count;
}

}  // namespace

NvtxLog::NvtxLog(RecordQueue& queue) : queue_(queue), tid_(gettid()) {}

void NvtxLog::submit_locked() {
  if (buffer_.data != nullptr) queue_.submit(std::exchange(buffer_, {}), count_events);
}

void NvtxLog::hand_over() {
  const std::lock_guard lock(mutex_);
  submit_locked();
}

void NvtxLog::append(const NvtxEvent& event) {
  const std::string_view name = event.name.substr(0, kLongestName);
  std::unique_lock lock(mutex_);
  if (buffer_.used + sizeof(EventHeader) + sizeof(NvtxEvent::Details) + name.size() > buffer_.capacity) {
    submit_locked();
    lock.unlock();  // the queue may make this thread wait, but must not make the flusher wait
    Buffer fresh = queue_.acquire(kBufferBytes);
    fresh.source = Buffer::Source::kNvtx;
    put(fresh, BufferHeader{tid_, buffers_started_++});
    lock.lock();
    buffer_ = fresh;
  }
  put(buffer_, EventHeader{unix_ns(), event.domain, static_cast<uint16_t>(name.size()), event.type,
                           event.details != nullptr});
  if (event.details != nullptr) put(buffer_, *event.details);
  buffer_.used += name.copy(reinterpret_cast<char*>(buffer_.data + buffer_.used), name.size());
}

std::shared_ptr<NvtxLog> NvtxLogs::add_thread() {
  const std::lock_guard lock(mutex_);
  // A thread hands its log over as it ends.
  std::erase_if(logs_, [](const std::shared_ptr<NvtxLog>& log) { return log.use_count() == 1; });
  return logs_.emplace_back(std::make_shared<NvtxLog>(queue_));
}

void NvtxLogs::hand_over() {
  const std::lock_guard lock(mutex_);
  for (const std::shared_ptr<NvtxLog>& log : logs_) log->hand_over();
}

void decode_nvtx(const Buffer& buffer, Recorder& recorder) {
  using Type = NvtxEvent::Type;
  using schema::RangeKind;
  const uint8_t* cursor = buffer.data;
  const auto origin = take<BufferHeader>(cursor);
  const schema::ThreadId thread = recorder.thread(origin.tid);
  RangeTracker& ranges = recorder.ranges();
  ranges.continue_thread(thread, origin.number);
  for_each_event(buffer, [&](const EventHeader& event, const NvtxEvent::Details& details,
                             std::string_view name) {
    const int64_t time_ns = recorder.time(event.unix_ns);
    const std::string_view domain = event.domain != nullptr ? *event.domain : std::string_view();
    const auto range = [&](RangeKind kind) {
      return schema::Range{thread,           kind,          name,           domain, time_ns, schema::kUnknown,
                           details.category, details.color, details.payload};
    };
    switch (event.type) {
      case Type::kPush:
        return ranges.push(range(RangeKind::kPushPop));
      case Type::kPop:
        return ranges.pop(thread, domain, time_ns);
      case Type::kStart:
        return ranges.start(details.id, range(RangeKind::kStartEnd));
      case Type::kEnd:
        return ranges.end(details.id, thread, time_ns);
      case Type::kMark:
        return ranges.add(range(RangeKind::kMark));
    }
  });
}

}  // namespace gpuinject::inject
