// Names the formats that we do not read. Each answer is the message of a BadFile, or empty.
#pragma once

#include <string_view>

namespace gpuinject::analyze {

inline constexpr std::string_view kLegacyAutogradAdvice =
    "is from the legacy autograd profiler (use_cuda=True), which times operators and records no kernels. "
    "Profile with torch.profiler.profile instead.";

// From the name of a file and its first bytes.
std::string_view format_starting_with(std::string_view path, std::string_view start);
// From a key at the top of a JSON file, as JsonReader gives it, or from the name of one of its lanes.
std::string_view json_format_with(std::string_view name);
// From the name of a table in a SQLite file.
std::string_view database_format_with(std::string_view table);

}  // namespace gpuinject::analyze
