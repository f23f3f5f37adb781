// Traces one empty kernel in a child process, which tests the driver, CUPTI and the library as a program
// would.
#pragma once

#include <filesystem>
#include <string>

namespace gpuinject::analyze {

struct TrialRun {
  enum class Outcome : uint8_t { kNoDriver, kNoGpu, kFailed, kRan };

  Outcome outcome = Outcome::kFailed;
  std::string failure;          // what went wrong, in the driver's words
  std::string library_failure;  // why the library cannot be loaded, if it cannot
  int driver_version = 0;
};

// `library` is empty for a run without the tracer.
TrialRun run_trial(const std::string& library, const std::filesystem::path& trace);

}  // namespace gpuinject::analyze
