#pragma once

#include <string>

namespace gpuinject::analyze {

// A process that is on both sides hides the difference between them, so this throws a UserError if there is
// one. A path may be compared with itself.
void require_separate_runs(const std::string& first, const std::string& second);

}  // namespace gpuinject::analyze
