#pragma once

#include <string>
#include <vector>

namespace gpuinject::analyze {

// A process cannot record the signal that kills it, so its parent adds that to its trace, if one of `traces`
// is its own.
void record_killing_signal(const std::vector<std::string>& traces, int signal);

}  // namespace gpuinject::analyze
