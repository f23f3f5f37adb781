#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/records.h"

namespace gpuinject::analyze {

// The part of a trace that the user asks about.
struct Filter {
  std::string range;  // NAME, or NAME/3 for its third occurrence
  std::optional<int64_t> start_ns;
  std::optional<int64_t> end_ns;
  std::optional<int64_t> pid;
  std::optional<int64_t> rank;
  std::optional<int64_t> device;
  std::string kernel;  // a regular expression
  // What tells another gpuanalyze the same filter.
  std::vector<std::string> words;

  bool limits_time() const { return !range.empty() || start_ns || end_ns; }
  bool limits_processes() const { return pid || rank; }
  bool empty() const { return !limits_time() && !limits_processes() && !device && kernel.empty(); }
  bool takes(const schema::Process& process) const {
    return (!pid || process.pid == *pid) && (!rank || process.rank == *rank);
  }
};

}  // namespace gpuinject::analyze
