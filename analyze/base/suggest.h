#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuinject::analyze {

// " Did you mean 'X'?" for the candidate that `typed` is a likely slip for, or nothing.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates);

}  // namespace gpuinject::analyze
