#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gpuinject::analyze {

// The part of a trace that the user asks about.
struct Filter {
  std::string range;  // NAME, or NAME/3 for its third occurrence
  std::optional<int64_t> start_ns;
  std::optional<int64_t> end_ns;
  std::optional<int64_t> pid;
  std::optional<int64_t> device;
  std::string kernel;  // a regular expression

  bool limits_time() const { return !range.empty() || start_ns || end_ns; }
  bool empty() const { return !limits_time() && !pid && !device && kernel.empty(); }
};

}  // namespace gpuinject::analyze
