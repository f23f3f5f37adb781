#include "analyze/export/trace_events.h"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <iterator>
#include <new>

#include "analyze/output/render.h"
#include "schema/records.h"

namespace gpuinject::analyze {

Members& Members::number(std::string_view key, int64_t value) {
  return value == schema::kUnknown ? *this : json(key, std::to_string(value));
}

Members& Members::text(std::string_view key, const std::string& value) {
  return value.empty() ? *this : json(key, json_text(value));
}

Members& Members::json(std::string_view key, std::string_view value) {
  text_.append(text_.empty() ? "\"" : ",\"").append(key).append("\":").append(value);
  return *this;
}

void TraceEventWriter::EndDeflate::operator()(z_stream* stream) const {
  deflateEnd(stream);
  delete stream;
}

TraceEventWriter::TraceEventWriter(OutputFile& output, const Members& head, Time zero)
    : output_(output), zero_(zero), buffer_("{" + head.str() + ",\n\"traceEvents\":[") {
  if (!output.path().ends_with(".gz")) return;
  constexpr int kGzipWindow = MAX_WBITS + 16;
  gzip_.reset(new z_stream{});
  if (deflateInit2(gzip_.get(), Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
}

void TraceEventWriter::name_process(int64_t pid, const std::string& name, int64_t position) {
  begin_event('M', {pid, 0}, "__metadata", R"("process_name")", zero_);
  end_event(Members().text("name", name));
  begin_event('M', {pid, 0}, "__metadata", R"("process_sort_index")", zero_);
  end_event(Members().number("sort_index", position));
}

void TraceEventWriter::name_track(Track track, const std::string& name, int64_t position) {
  begin_event('M', track, "__metadata", R"("thread_name")", zero_);
  end_event(Members().text("name", name));
  begin_event('M', track, "__metadata", R"("thread_sort_index")", zero_);
  end_event(Members().number("sort_index", position));
}

void TraceEventWriter::slice(Track track, std::string_view category, std::string_view name, Interval time,
                             const Members& args) {
  begin_event('X', track, category, name, time.start);
  buffer_ += R"(,"dur":)";
  append_microseconds(time.length());
  end_event(args);
}

void TraceEventWriter::instant(Track track, std::string_view category, std::string_view name, Time time,
                               const Members& args) {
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

void TraceEventWriter::counter(int64_t pid, std::string_view name, Time time, const Members& args) {
  begin_event('C', {pid, 0}, "counter", name, time);
  end_event(args);
}

void TraceEventWriter::finish() {
  buffer_ += "\n]}\n";
  flush(true);
}

void TraceEventWriter::begin_event(char phase, Track track, std::string_view category, std::string_view name,
                                   Time time) {
  fmt::format_to(std::back_inserter(buffer_), R"({}{{"ph":"{}","cat":"{}","name":{},"pid":{},"tid":{},"ts":)",
                 std::exchange(separator_, ",\n"), phase, category, name, track.pid, track.tid);
  append_microseconds(time - zero_);
}

void TraceEventWriter::end_event(const Members& args) {
  if (!args.str().empty()) buffer_.append(R"(,"args":{)").append(args.str()).append("}");
  buffer_ += '}';
  constexpr size_t kBufferBytes = size_t{1} << 20;
  if (buffer_.size() >= kBufferBytes) flush(false);
}

// From integers, since a double would lose nanoseconds late in a long trace.
void TraceEventWriter::append_microseconds(Time time) {
  const Time size = std::abs(time);
  fmt::format_to(std::back_inserter(buffer_), "{}{}.{:03}", time < 0 ? "-" : "", size / kMicrosecond,
                 size % kMicrosecond);
}

void TraceEventWriter::flush(bool last) {
  if (gzip_) {
    std::array<char, size_t{1} << 16> packed{};
    gzip_->next_in = reinterpret_cast<Bytef*>(buffer_.data());
    gzip_->avail_in = buffer_.size();
    do {
      gzip_->next_out = reinterpret_cast<Bytef*>(packed.data());
      gzip_->avail_out = packed.size();
      deflate(gzip_.get(), last ? Z_FINISH : Z_NO_FLUSH);
      output_.write({packed.data(), packed.size() - gzip_->avail_out});
    } while (gzip_->avail_out == 0);
  } else {
    output_.write(buffer_);
  }
  buffer_.clear();
}

}  // namespace gpuinject::analyze
