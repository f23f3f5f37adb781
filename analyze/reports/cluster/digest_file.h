// A digest as one line of text: "gpuinject-digest", the version of the format, and a JSON object.
#pragma once

#include <string>
#include <string_view>

#include "analyze/reports/cluster/digest.h"

namespace gpuinject::analyze {

std::string encode_digest(const Digest& digest);

// These give a digest that lists `source` as left out if it cannot be read.
Digest decode_digest(std::string_view text, const std::string& source);
Digest read_digest(const std::string& source);

bool is_digest_file(const std::string& path);

}  // namespace gpuinject::analyze
