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

// What decides which files belong together, and their order.
struct TraceIdentity {
  std::string run_id;  // empty for an import
  // GPUINJECT_OUTPUT, which is empty if it was not set. Nothing if the file ends before its settings.
  std::optional<std::string> output_pattern;
  std::vector<std::string> processes;  // each the same in every file that holds that process
  int64_t rank = schema::kUnknown;
  int64_t origin_unix_ns = 0;
  bool merged = false;
};

struct LoadedTrace {
  std::shared_ptr<const TraceFile> file;  // null if it cannot be read
  TraceIdentity identity;
  std::string problem;  // if so: its name, the cause and the remedy
};

// Advances `progress` by up to the file's size.
LoadedTrace load_file(const std::string& path, Progress& progress);

}  // namespace gpuinject::analyze
