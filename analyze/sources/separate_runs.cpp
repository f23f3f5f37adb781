#include "analyze/sources/separate_runs.h"

#include <fmt/core.h>

#include <filesystem>

#include "analyze/base/error.h"
#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {

void require_separate_runs(const std::string& first, const std::string& second) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::equivalent(first, second, ignored)) return;
  // A pipe can be read only once.
  if (fs::is_other(first, ignored) || fs::is_other(second, ignored)) return;
  // Each of these is read alone, and importing it twice would double the wait.
  if (is_from_another_tool(first) && is_from_another_tool(second)) return;
  const auto in_first = open_trace_files(first).path_of_process;
  for (const auto& [process, path] : open_trace_files(second).path_of_process) {
    if (!in_first.contains(process)) continue;
    throw UserError(
        fmt::format("{} and {} cannot be compared, because both include the process in {}. Name two separate "
                    "runs: give each its own -o, or its own --run.",
                    first, second, path));
  }
}

}  // namespace gpuinject::analyze
