#include "analyze/render/perfetto/event_writer.h"

#include <fmt/core.h>

#include <iterator>
#include <new>

namespace gpuinject::analyze {

TraceEventWriter::TraceEventWriter(const TextSink& sink, const JsonObject& head, Time zero)
    : sink_(sink), zero_(zero), buffer_("{" + head.members() + ",\n\"traceEvents\":[") {}

void TraceEventWriter::name_process(int64_t pid, const std::string& name, int64_t position) {
  begin_event('M', {pid, 0}, "__metadata", R"("process_name")", zero_);
  end_event(JsonObject().text("name", name));
  begin_event('M', {pid, 0}, "__metadata", R"("process_sort_index")", zero_);
  end_event(JsonObject().number("sort_index", position));
}

void TraceEventWriter::name_track(Track track, const std::string& name, int64_t position) {
  begin_event('M', track, "__metadata", R"("thread_name")", zero_);
  end_event(JsonObject().text("name", name));
  begin_event('M', track, "__metadata", R"("thread_sort_index")", zero_);
  end_event(JsonObject().number("sort_index", position));
}

void TraceEventWriter::slice(Track track, std::string_view category, std::string_view name, Interval time,
                             const JsonObject& args) {
  begin_event('X', track, category, name, time.start);
  buffer_ += R"(,"dur":)";
  append_microseconds(time.length());
  end_event(args);
}

void TraceEventWriter::instant(Track track, std::string_view category, std::string_view name, Time time,
                               const JsonObject& args) {
  begin_event('i', track, category, name, time);
  buffer_ += R"(,"s":"t")";
  end_event(args);
}

void TraceEventWriter::flow(Track from, Time left, Track to, Time arrived) {
  const std::string id = R"(,"id":)" + std::to_string(++flows_);
  begin_event('s', from, "ac2g", R"("ac2g")", left);
  buffer_ += id;
  end_event({});
  begin_event('f', to, "ac2g", R"("ac2g")", arrived);
  buffer_.append(id).append(R"(,"bp":"e")");
  end_event({});
}

void TraceEventWriter::counter(int64_t pid, std::string_view name, Time time, const JsonObject& args) {
  begin_event('C', {pid, 0}, "counter", name, time);
  end_event(args);
}

void TraceEventWriter::finish() {
  buffer_ += "\n]}\n";
  sink_(buffer_);
}

void TraceEventWriter::begin_event(char phase, Track track, std::string_view category, std::string_view name,
                                   Time time) {
  fmt::format_to(std::back_inserter(buffer_), R"({}{{"ph":"{}","cat":"{}","name":{},"pid":{},"tid":{},"ts":)",
                 std::exchange(separator_, ",\n"), phase, category, name, track.pid, track.tid);
  append_microseconds(time - zero_);
}

void TraceEventWriter::end_event(const JsonObject& args) {
  if (!args.members().empty()) buffer_.append(R"(,"args":{)").append(args.members()).append("}");
  buffer_ += '}';
  constexpr size_t kBufferBytes = size_t{1} << 20;
  if (buffer_.size() < kBufferBytes) return;
  sink_(buffer_);
  buffer_.clear();
}

// From integers, since a double would lose nanoseconds late in a long trace.
void TraceEventWriter::append_microseconds(Time time) {
  const Time size = std::abs(time);
  fmt::format_to(std::back_inserter(buffer_), "{}{}.{:03}", time < 0 ? "-" : "", size / kMicrosecond,
                 size % kMicrosecond);
}

}  // namespace gpuinject::analyze
