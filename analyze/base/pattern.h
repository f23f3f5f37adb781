#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuinject::analyze {

// Whether each text holds a match of the extended regular expression, or is equal to it. A pattern that is
// bad, or that takes too long, is `option`'s error.
std::vector<bool> texts_matching(const std::vector<const std::string*>& texts, std::string_view option,
                                 const std::string& pattern);

}  // namespace gpuinject::analyze
