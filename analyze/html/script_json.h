// Builds the JSON that the page reads, from parts that are JSON already.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyze/output/report.h"

namespace gpuinject::analyze::html {

struct Json {
  std::string text = "null";
};

// Text has its control characters and invalid bytes written out, is cut to a bounded length, and holds no
// "<", so that it cannot end the script element around it.
Json to_json(const Value& value);
Json array(const std::vector<Json>& elements);
Json object(const std::vector<std::pair<std::string_view, Json>>& members);

template <class Elements, class Convert>
Json array_of(const Elements& elements, Convert convert) {
  std::vector<Json> converted;
  converted.reserve(std::size(elements));
  for (const auto& element : elements) converted.push_back(convert(element));
  return array(converted);
}

template <class... Values>
Json tuple(const Values&... values) {
  return array({to_json(values)...});
}

}  // namespace gpuinject::analyze::html
