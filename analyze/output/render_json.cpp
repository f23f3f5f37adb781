#include <nlohmann/json.hpp>

#include "analyze/output/render.h"

namespace gpuinject::analyze {
namespace {

using Json = nlohmann::ordered_json;

// Raised only if a key is removed or changes its meaning.
constexpr int kJsonFormatVersion = 1;

Json to_json(const Value& value) {
  return std::visit(
      [](const auto& held) {
        if constexpr (std::is_same_v<decltype(held), const std::monostate&>) {
          return Json();
        } else {
          return Json(held);
        }
      },
      value.data);
}

// All in ASCII, so that no control character of a name reaches a terminal.
std::string dump(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

Json head_of(const Report& report) {
  Json head = {{"format_version", kJsonFormatVersion}};
  for (const auto& [key, value] : report.fields) {
    const size_t dot = key.find('.');
    Json& field = dot == std::string::npos ? head[key] : head[key.substr(0, dot)][key.substr(dot + 1)];
    field = to_json(value);
  }
  head["warnings"] = report.warnings;
  return head;
}

// Row by row, since a table can be larger than memory.
void render_rows(const Table& table, const OutputOptions& options, const TextSink& sink) {
  std::vector<std::string> keys;
  keys.reserve(table.columns.size());
  for (const Column& column : table.columns)
    keys.push_back(column.key.empty() ? "" : dump(column.key) + ": ");
  const char* row_separator = "\n    {";
  for_each_row(table, options.row_limit(table), [&](const Row& row) {
    std::string line = std::exchange(row_separator, ",\n    {");
    const char* separator = "";
    for (size_t index = 0; index < keys.size(); ++index) {
      if (!keys[index].empty())
        line += std::exchange(separator, ", ") + keys[index] + json_text(row.at(index));
    }
    sink(line + '}');
  });
}

}  // namespace

std::string json_text(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value.data)) return std::to_string(*integer);
  return dump(to_json(value));
}

void render_json(const Report& report, const OutputOptions& options, const TextSink& sink) {
  const Json head = head_of(report);
  const char* separator = "{\n  ";
  for (const auto& item : head.items()) {
    sink(std::exchange(separator, ",\n  ") + dump(item.key()) + ": " + dump(item.value()));
  }
  for (const auto& block : report.blocks) {
    const auto* table = std::get_if<Table>(&block);
    if (table == nullptr || table->key.empty()) continue;
    sink(separator + dump(table->key) + ": [");
    render_rows(*table, options, sink);
    sink("\n  ]");
  }
  sink("\n}\n");
}

}  // namespace gpuinject::analyze
