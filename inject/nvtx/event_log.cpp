#include "inject/nvtx/event_log.h"

#include "inject/store/recorder.h"
#include "inject/support/clock.h"

namespace gpuinject::inject {
namespace {

constexpr size_t kLongestName = ThreadLog::kBufferBytes / 2;

// An event is this, its details if it has any, and its name.
struct EventHeader {
  int64_t unix_ns;
  const std::string* domain;
  uint16_t name_bytes;
  NvtxEvent::Type type;
  bool has_details;
};

template <class Visit>
void for_each_event(const Buffer& buffer, Visit visit) {
  for (const uint8_t* cursor = buffer.data + sizeof(ThreadLog::Header); cursor < buffer.data + buffer.used;) {
    const auto header = take_value<EventHeader>(cursor);
    const auto details = header.has_details ? take_value<NvtxEvent::Details>(cursor) : NvtxEvent::Details{};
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

const LogFormat kNvtxFormat{Buffer::Source::kNvtx, count_events};

void append_nvtx(ThreadLog& log, const NvtxEvent& event) {
  const std::string_view name = event.name.substr(0, kLongestName);
  log.append(sizeof(EventHeader) + sizeof(NvtxEvent::Details) + name.size(), [&](Buffer& buffer) {
    put_value(buffer, EventHeader{unix_ns(), event.domain, static_cast<uint16_t>(name.size()), event.type,
                                  event.details != nullptr});
    if (event.details != nullptr) put_value(buffer, *event.details);
    buffer.used += name.copy(reinterpret_cast<char*>(buffer.data + buffer.used), name.size());
  });
}

void decode_nvtx(const Buffer& buffer, Recorder& recorder) {
  using Type = NvtxEvent::Type;
  using schema::RangeKind;
  const uint8_t* cursor = buffer.data;
  const auto origin = take_value<ThreadLog::Header>(cursor);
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
