#include "inject/waits/wait_log.h"

#include "inject/store/recorder.h"

namespace gpuinject::inject {
namespace {

int64_t count_entries(const Buffer& buffer) {
  return static_cast<int64_t>((buffer.used - sizeof(ThreadLog::Header)) / sizeof(WaitEntry));
}

}  // namespace

const LogFormat kWaitFormat{Buffer::Source::kWaits, count_entries};

void decode_waits(const Buffer& buffer, Recorder& recorder) {
  schema::Writer& writer = recorder.writer();
  for (const uint8_t* cursor = buffer.data + sizeof(ThreadLog::Header); cursor < buffer.data + buffer.used;) {
    const auto entry = take_value<WaitEntry>(cursor);
    const schema::StreamId stream =
        writer.catalog().stream(Recorder::kProcess, schema::kUnknown, entry.context, entry.stream);
    const int64_t correlation_id = recorder.correlation(entry.correlation_id);
    if (entry.records_event) {
      writer.add(schema::EventRecord{stream, correlation_id, entry.event, entry.event_sync_id});
    } else {
      writer.add(schema::Sync{stream, recorder.time(entry.start_unix_ns), recorder.time(entry.end_unix_ns),
                              correlation_id, entry.kind, entry.event, entry.event_sync_id});
    }
  }
}

}  // namespace gpuinject::inject
