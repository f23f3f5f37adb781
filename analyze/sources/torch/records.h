#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "analyze/sources/import_clock.h"
#include "analyze/sources/torch/origins.h"
#include "analyze/sources/torch/processes.h"
#include "analyze/sources/torch/stacks.h"

namespace gpuinject::analyze::torch {

// Turns events into records.
class RecordWriter {
 public:
  RecordWriter(schema::Database& database, schema::Writer& writer, FileProcesses& processes,
               ImportClock& clock);

  void add(const Event& event);
  // Stores what had to wait for the last event.
  void finish();

  bool has_records() const { return process_ != nullptr; }

 private:
  struct Times {
    int64_t start_ns = schema::kUnknown;
    int64_t end_ns = schema::kUnknown;
  };
  using Lane = std::tuple<std::string, int64_t, int64_t>;  // a rank's label, a pid and a tid

  Times times_of(const Event& event);
  schema::ThreadId thread_of(const Event& event);
  schema::StreamId stream_of(const Event& event, int64_t stream);
  schema::GpuWork work_of(const Event& event);
  void add_call(const Event& event);
  schema::ConfigId config_of(const Event& event);
  void add_kernel(const Event& event);
  void add_copy(const Event& event);
  void add_sync(const Event& event);
  void add_range(const Event& event);
  void remember_name(const Event& event);
  void store_names();
  void store_event_records();
  void store_counted_kernels();

  schema::Database& database_;
  schema::Writer& writer_;
  FileProcesses& processes_;
  ImportClock& clock_;
  FileProcess* process_ = nullptr;  // of the event that is being added
  StreamCatalog streams_;
  PythonStacks stacks_;
  LaunchOrigins origins_;
  schema::Statement remember_event_record_;
  std::map<Lane, schema::ThreadId> threads_;
  std::map<Lane, std::string> names_;  // a process has no tid
  std::vector<schema::Kernel> counted_kernels_;
};

}  // namespace gpuinject::analyze::torch
