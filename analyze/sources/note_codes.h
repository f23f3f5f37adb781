// The codes of notes that later layers act on.
#pragma once

#include <string_view>

namespace gpuinject::analyze {

// It says why kernels, or their times, are missing.
inline constexpr std::string_view kNoKernelsNote = "no_kernels";
// It names a file that a merge left out.
inline constexpr std::string_view kUnreadableFileNote = "unreadable_file";

}  // namespace gpuinject::analyze
