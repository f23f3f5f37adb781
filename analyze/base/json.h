// Writes JSON from parts that are JSON already. It is all ASCII, so that no control character of a name
// reaches a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuinject::analyze {

struct Json {
  std::string text = "null";
};

Json json_string(std::string_view text);
Json json_real(double number);
Json json_array(const std::vector<Json>& elements);
// The keys are our own words, and are not escaped.
Json json_object(const std::vector<std::pair<std::string_view, Json>>& members);

template <class Elements, class Convert>
Json json_array(const Elements& elements, Convert convert) {
  std::vector<Json> converted;
  converted.reserve(std::size(elements));
  for (const auto& element : elements) converted.push_back(convert(element));
  return json_array(converted);
}

// An object that is built member by member.
class JsonObject {
 public:
  JsonObject& add(std::string_view key, const Json& value);
  // These leave out an unknown number and empty text.
  JsonObject& number(std::string_view key, int64_t value);
  JsonObject& text(std::string_view key, std::string_view value);

  // Without the braces, for an object whose other members are streamed.
  const std::string& members() const { return members_; }
  Json json() const { return {"{" + members_ + "}"}; }

 private:
  std::string members_;
};

}  // namespace gpuinject::analyze
