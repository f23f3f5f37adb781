#pragma once

#include <string>
#include <string_view>

namespace gpuinject::schema {

bool is_utf8(std::string_view text);

// Each byte that is not valid UTF-8 is written out like \xe9, so that names which differ stay different.
std::string valid_utf8(std::string_view text);

}  // namespace gpuinject::schema
