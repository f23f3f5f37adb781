#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "analyze/sources/import_target.h"
#include "analyze/sources/torch/event.h"
#include "analyze/sources/torch/stacks.h"

namespace gpuinject::analyze::torch {

// Turns events into records. A file is one process: the "processes" of its GPU lanes are devices.
class RecordWriter {
 public:
  RecordWriter(schema::Database& database, schema::Writer& writer, ImportedProcess& process);

  void add(const Event& event);
  // Stores what had to wait for the last event.
  void finish();

  bool has_records() const { return has_records_; }
  // The time in the file that is 0 in the records: the whole second before the first event.
  int64_t zero_ns() const { return zero_ns_ == schema::kUnknown ? 0 : zero_ns_; }

 private:
  struct Times {
    int64_t start_ns = schema::kUnknown;
    int64_t end_ns = schema::kUnknown;
  };

  Times times_of(const Event& event);
  schema::ThreadId thread_of(const Event& event);
  schema::StreamId stream_of(const Event& event, int64_t stream);
  schema::GpuWork work_of(const Event& event);
  void add_call(const Event& event);
  void add_kernel(const Event& event);
  void add_copy(const Event& event);
  void add_sync(const Event& event);
  void add_range(const Event& event);
  void remember_name(const Event& event);
  void store_names();
  void store_event_records();

  schema::Database& database_;
  schema::Writer& writer_;
  ImportedProcess& process_;
  StreamCatalog streams_;
  PythonStacks stacks_;
  schema::Statement remember_event_record_;
  std::map<std::pair<int64_t, int64_t>, schema::ThreadId> threads_;  // by pid and tid
  std::map<std::pair<int64_t, int64_t>, std::string> names_;         // the same; a process has no tid
  int64_t zero_ns_ = schema::kUnknown;
  int64_t calling_pid_ = schema::kUnknown;
  bool has_several_callers_ = false;
  bool has_records_ = false;
};

// Rounds down to a whole second.
int64_t whole_second(int64_t time_ns);

}  // namespace gpuinject::analyze::torch
