// The limits that `check` holds a run to.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyze/cli/command.h"
#include "analyze/reports/compare/run_profile.h"

namespace gpuinject::analyze {

struct Outcome {
  std::string check;  // "max-gpu-idle"
  bool passed = false;
  Value value;  // a share, nanoseconds or a count; empty where it could not be measured
  Value limit;
  std::string message;
};

using Limit = std::function<Outcome(const RunProfile&)>;

std::vector<Option> limit_options();

// Throws a UserError for a malformed limit, so call it before reading a trace.
std::vector<Limit> limits_of(const Invocation& invocation);

// Whether a run is whole and holds GPU work. `role` is "trace" or "baseline".
Outcome check_usable(const RunProfile& run, const std::string& role);

}  // namespace gpuinject::analyze
