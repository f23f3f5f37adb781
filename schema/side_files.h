#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gpuinject::schema {

// SQLite keeps files beside a database, named after it with these endings. They go wherever it goes.
inline constexpr std::array kSideSuffixes = {"-wal", "-shm", "-journal"};

inline bool has_side_suffix(std::string_view name) {
  return std::any_of(kSideSuffixes.begin(), kSideSuffixes.end(),
                     [&](const char* suffix) { return name.ends_with(suffix); });
}

}  // namespace gpuinject::schema
