// The syntax of Trace Event JSON, written as it comes.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "analyze/files/output_file.h"
#include "analyze/trace/intervals.h"

struct z_stream_s;

namespace gpuinject::analyze {

struct Track {
  int64_t pid = 0;
  int64_t tid = 0;
};

// The members of a JSON object, without its braces.
class Members {
 public:
  // Leaves out an unknown number.
  Members& number(std::string_view key, int64_t value);
  Members& text(std::string_view key, const std::string& value);
  Members& json(std::string_view key, std::string_view value);

  const std::string& str() const { return text_; }

 private:
  std::string text_;
};

// Each `name` is a JSON string already, since most are used many times.
class TraceEventWriter {
 public:
  // Compresses where the output's name ends in .gz. Times are written as their distance from `zero`.
  TraceEventWriter(OutputFile& output, const Members& head, Time zero);

  void name_process(int64_t pid, const std::string& name, int64_t position);
  void name_track(Track track, const std::string& name, int64_t position);
  void slice(Track track, std::string_view category, std::string_view name, Interval time,
             const Members& args);
  void instant(Track track, std::string_view category, std::string_view name, Time time, const Members& args);
  void flow(Track from, Time left, Track to, Time arrived);
  void counter(int64_t pid, std::string_view name, Time time, const Members& args);
  void finish();

 private:
  struct EndDeflate {
    void operator()(z_stream_s* stream) const;
  };

  void begin_event(char phase, Track track, std::string_view category, std::string_view name, Time time);
  void end_event(const Members& args);
  void append_microseconds(Time time);
  void flush(bool last);

  OutputFile& output_;
  Time zero_;
  std::unique_ptr<z_stream_s, EndDeflate> gzip_;
  std::string buffer_;
  const char* separator_ = "\n";
  int64_t flows_ = 0;
};

}  // namespace gpuinject::analyze
