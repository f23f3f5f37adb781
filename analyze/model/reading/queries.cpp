#include "analyze/model/reading/queries.h"

#include <fmt/core.h>

#include "analyze/base/resources.h"

namespace gpuinject::analyze {

std::string_view named_query(std::string_view file, std::string_view name) {
  const std::string_view text = resource(fmt::format("model/reading/{}", file));
  const size_t start = text.find(fmt::format("-- name: {}\n", name));
  if (start == std::string_view::npos) throw std::logic_error(fmt::format("{} has no query {}", file, name));
  return text.substr(start, text.find(";\n", start) - start);
}

}  // namespace gpuinject::analyze
