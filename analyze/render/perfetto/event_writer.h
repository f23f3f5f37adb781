// The syntax of Trace Event JSON, written as it comes.
#pragma once

#include <string>
#include <string_view>

#include "analyze/base/intervals.h"
#include "analyze/base/json.h"
#include "analyze/base/text_sink.h"

namespace gpuinject::analyze {

struct Track {
  int64_t pid = 0;
  int64_t tid = 0;
};

// Each `name` is a JSON string already, since most are used many times.
class TraceEventWriter {
 public:
  // Times are written as their distance from `zero`.
  TraceEventWriter(const TextSink& sink, const JsonObject& head, Time zero);

  void name_process(int64_t pid, const std::string& name, int64_t position);
  void name_track(Track track, const std::string& name, int64_t position);
  void slice(Track track, std::string_view category, std::string_view name, Interval time,
             const JsonObject& args);
  void instant(Track track, std::string_view category, std::string_view name, Time time,
               const JsonObject& args);
  void flow(Track from, Time left, Track to, Time arrived);
  void counter(int64_t pid, std::string_view name, Time time, const JsonObject& args);
  void finish();

 private:
  void begin_event(char phase, Track track, std::string_view category, std::string_view name, Time time);
  void end_event(const JsonObject& args);
  void append_microseconds(Time time);

  const TextSink& sink_;
  Time zero_;

  std::string buffer_;
  const char* separator_ = "\n";
  int64_t flows_ = 0;
};

}  // namespace gpuinject::analyze
