#include <algorithm>
#include <map>
#include <utility>

#include "analyze/render/render.h"

namespace gpuinject::analyze {
namespace {

// Raised only if a key is removed or changes its meaning.
constexpr int kJsonFormatVersion = 1;

// The fields, with those whose keys share the part before a dot gathered into one object.
std::vector<std::pair<std::string, Json>> head_of(const Report& report) {
  std::vector<std::pair<std::string, Json>> head = {{"format_version", json_of(kJsonFormatVersion)}};
  std::map<std::string, JsonObject> objects;
  for (const auto& [key, value] : report.fields) {
    const size_t dot = key.find('.');
    const std::string outer = key.substr(0, dot);
    auto field = std::ranges::find(head, outer, &std::pair<std::string, Json>::first);
    if (field == head.end()) field = head.insert(field, {outer, {}});
    field->second = dot == std::string::npos ? json_of(value)
                                             : objects[outer].add(key.substr(dot + 1), json_of(value)).json();
  }
  head.emplace_back("warnings", json_array(report.warnings, json_string));
  return head;
}

// Row by row, since a table can be larger than memory.
void render_rows(const Table& table, const OutputOptions& options, const TextSink& sink) {
  std::vector<std::string> keys;
  keys.reserve(table.columns.size());
  for (const Column& column : table.columns)
    keys.push_back(column.key.empty() ? "" : json_string(column.key).text + ": ");
  const char* row_separator = "\n    {";
  for_each_row(table, options.row_limit(table), [&](const Row& row) {
    std::string line = std::exchange(row_separator, ",\n    {");
    const char* separator = "";
    for (size_t index = 0; index < keys.size(); ++index) {
      if (!keys[index].empty())
        line += std::exchange(separator, ", ") + keys[index] + json_of(row.at(index)).text;
    }
    sink(line + '}');
  });
}

}  // namespace

Json json_of(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value.data)) return {std::to_string(*integer)};
  if (const auto* text = std::get_if<std::string>(&value.data)) return json_string(*text);
  if (const auto* real = std::get_if<double>(&value.data)) return json_real(*real);
  if (const auto* flag = std::get_if<bool>(&value.data)) return {*flag ? "true" : "false"};
  return {};
}

void render_json(const Report& report, const OutputOptions& options, const TextSink& sink) {
  const char* separator = "{\n  ";
  for (const auto& [key, value] : head_of(report))
    sink(std::exchange(separator, ",\n  ") + json_string(key).text + ": " + value.text);
  for (const auto& block : report.blocks) {
    const auto* table = std::get_if<Table>(&block);
    if (table == nullptr || table->key.empty()) continue;
    sink(separator + json_string(table->key).text + ": [");
    render_rows(*table, options, sink);
    sink("\n  ]");
  }
  sink("\n}\n");
}

}  // namespace gpuinject::analyze
