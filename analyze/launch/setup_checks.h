// Whether this machine can trace, and what to do where it cannot.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpuinject::analyze {

struct SetupCheck {
  enum class Status : uint8_t { kOk, kWarning, kProblem, kSkipped };

  std::string subject;
  Status status{};
  std::string finding;
  std::string remedy;
};

// The library, the driver, CUPTI and a trial trace.
std::vector<SetupCheck> check_tracing();
SetupCheck check_output_folder();
// The tracer's settings, and variables that get in its way.
std::vector<SetupCheck> check_variables();

}  // namespace gpuinject::analyze
