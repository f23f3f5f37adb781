#pragma once

#include <string>
#include <string_view>

namespace gpuinject::schema {

// The words of a name in lower case, each between spaces, so that a search finds only whole ones. Both
// "--api-key" and "APIKey2" give " api key ".
std::string spaced_words(std::string_view name);

}  // namespace gpuinject::schema
