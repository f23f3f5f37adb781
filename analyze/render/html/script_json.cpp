#include "analyze/render/html/script_json.h"

#include "analyze/base/safe_text.h"
#include "analyze/render/render.h"

namespace gpuinject::analyze::html {

Json to_json(const Value& value) {
  const auto* text = std::get_if<std::string>(&value.data);
  if (text == nullptr) return json_of(value);
  constexpr size_t kLongestText = 1000;
  const std::string shown = terminal_text(*text, false);
  // Characters of no width would pass any limit on width.
  const std::string cut = cut_in_middle(shown, kLongestText, false).substr(0, 4 * kLongestText);
  Json json{""};
  for (const char character : json_string(cut).text) {
    json.text += character == '<' ? std::string_view("\\u003c") : std::string_view(&character, 1);
  }
  return json;
}

}  // namespace gpuinject::analyze::html
