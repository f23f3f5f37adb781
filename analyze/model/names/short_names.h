#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuinject::analyze {

inline constexpr size_t kLongestShortName = 60;

// A readable name of at most 60 characters for each of the distinct, demangled `names`, in their order. No
// two are the same, and each is valid UTF-8 without control characters.
std::vector<std::string> short_kernel_names(std::span<const std::string> names);

// The name without what a rebuild alters: numbers of lambdas, hashes, library versions and the counters of
// Triton, Numba and Julia. It matches kernels between runs; several kernels of one run can share it.
std::string stable_kernel_name(std::string_view name);

}  // namespace gpuinject::analyze
