// A change that the user asks about, and its translation into edits for the replay.
#pragma once

#include <string>
#include <vector>

#include "analyze/analysis/diagnosis/process_analysis.h"

namespace gpuinject::analyze {

struct Scenario {
  std::vector<std::pair<std::string, double>> faster;  // a pattern of names, and by what factor
  std::vector<std::string> ranges_without_host_work;
  std::vector<std::string> fixed_causes;
  bool no_waits = false;

  bool empty() const {
    return faster.empty() && ranges_without_host_work.empty() && fixed_causes.empty() && !no_waits;
  }
};

struct ScenarioChange {
  Edits change;
  std::vector<std::string> assumptions;
};

// Throws a UserError for a name that the trace does not have.
ScenarioChange apply_scenario(const Scenario& scenario, const ProcessAnalysis& analysis);

}  // namespace gpuinject::analyze
