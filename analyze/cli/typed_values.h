// Numbers as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuinject::analyze {

// The whole of `text` as a finite number.
std::optional<double> parse_number(std::string_view text);
// These throw a UserError that names `option`.
int64_t parse_duration(std::string_view option, std::string_view text);  // 1.5s, 20ms, 3us, 100ns, 2min
double parse_share(std::string_view option, std::string_view text);      // 10%

}  // namespace gpuinject::analyze
