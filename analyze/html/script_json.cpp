#include "analyze/html/script_json.h"

#include "analyze/output/render.h"
#include "analyze/output/safe_text.h"

namespace gpuinject::analyze::html {

Json to_json(const Value& value) {
  const auto* text = std::get_if<std::string>(&value.data);
  if (text == nullptr) return {json_text(value)};
  constexpr size_t kLongestText = 1000;
  const std::string shown = terminal_text(*text, false);
  // Characters of no width would pass any limit on width.
  const std::string cut = cut_in_middle(shown, kLongestText, false).substr(0, 4 * kLongestText);
  Json json{""};
  for (const char character : json_text(cut)) {
    json.text += character == '<' ? std::string_view("\\u003c") : std::string_view(&character, 1);
  }
  return json;
}

Json array(const std::vector<Json>& elements) {
  Json json{"["};
  for (const Json& element : elements) json.text.append(json.text.size() > 1 ? "," : "").append(element.text);
  json.text += ']';
  return json;
}

Json object(const std::vector<std::pair<std::string_view, Json>>& members) {
  Json json{"{"};
  for (const auto& [key, value] : members) {
    json.text.append(json.text.size() > 1 ? ",\"" : "\"").append(key).append("\":").append(value.text);
  }
  json.text += '}';
  return json;
}

}  // namespace gpuinject::analyze::html
