#include "analyze/base/json.h"

#include <nlohmann/json.hpp>

#include "schema/records.h"

namespace gpuinject::analyze {

Json json_string(std::string_view text) {
  return {nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)};
}

Json json_real(double number) { return {nlohmann::json(number).dump()}; }

Json json_array(const std::vector<Json>& elements) {
  Json json{"["};
  for (const Json& element : elements) json.text.append(json.text.size() > 1 ? "," : "").append(element.text);
  json.text += ']';
  return json;
}

Json json_object(const std::vector<std::pair<std::string_view, Json>>& members) {
  JsonObject object;
  for (const auto& [key, value] : members) object.add(key, value);
  return object.json();
}

JsonObject& JsonObject::add(std::string_view key, const Json& value) {
  members_.append(members_.empty() ? "\"" : ",\"").append(key).append("\":").append(value.text);
  return *this;
}

JsonObject& JsonObject::number(std::string_view key, int64_t value) {
  return value == schema::kUnknown ? *this : add(key, {std::to_string(value)});
}

JsonObject& JsonObject::text(std::string_view key, std::string_view value) {
  return value.empty() ? *this : add(key, json_string(value));
}

}  // namespace gpuinject::analyze
