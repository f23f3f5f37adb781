// From one file of any kind to a database in our format.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyze/base/progress.h"
#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {

struct ProcessIdentity {
  std::string recording;  // the same in every copy of its file
  // The same even in a file that joins others, which may have changed its host, its rank and its clock.
  std::string in_joined_file;
  std::string process;  // the same in each of its profiling windows; empty if its pid is unknown
  int64_t start_unix_ns = schema::kUnknown;
  int64_t end_unix_ns = schema::kUnknown;
};

// What decides which files belong together, and their order.
struct TraceIdentity {
  std::string run_id;  // empty for an import
  // GPUINJECT_OUTPUT, which is empty if it was not set. Nothing if the file ends before its settings.
  std::optional<std::string> output_pattern;
  std::vector<ProcessIdentity> processes;
  int64_t rank = schema::kUnknown;
  int64_t origin_unix_ns = 0;
  bool merged = false;  // by us
  bool is_from_torch = false;

  // Whether another tool has merged it.
  bool joins_ranks() const { return is_from_torch && processes.size() > 1; }
};

struct LoadedTrace {
  std::shared_ptr<const TraceFile> file;  // null if it cannot be read
  TraceIdentity identity;
  std::string problem;  // if so: its name, the cause and the remedy
};

// Advances `progress` by up to the file's size.
LoadedTrace load_file(const std::string& path, Progress& progress);

}  // namespace gpuinject::analyze
