#include "analyze/base/safe_text.h"
#include "analyze/render/render.h"

namespace gpuinject::analyze {
namespace {

std::string csv_text(std::string_view raw) {
  std::string text = looks_like_formula(raw) ? "'" : "";
  // CSV is often printed on a terminal too, so of the control characters only line breaks and tabs pass.
  while (!raw.empty()) {
    const size_t end = std::min(raw.find_first_of("\n\t"), raw.size());
    text += terminal_text(raw.substr(0, end), false);
    text += raw.substr(end, 1);
    raw.remove_prefix(std::min(end + 1, raw.size()));
  }
  if (text.find_first_of(",;\"\n\t") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char character : text) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

std::string csv_cell(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value.data)) return csv_text(*text);
  const Json plain = json_of(value);
  return plain.text == "null" ? std::string() : plain.text;
}

}  // namespace

void render_csv(const Table& table, const OutputOptions& options, const TextSink& sink) {
  const auto print = [&](const Row& row) {
    std::string line;
    const char* separator = "";
    for (size_t index = 0; index < table.columns.size(); ++index) {
      if (table.columns[index].key.empty()) continue;
      line += std::exchange(separator, ",");
      line += csv_cell(row.at(index));
    }
    sink(line + '\n');
  };
  Row header;
  for (const Column& column : table.columns) header.emplace_back(column.key);
  print(header);
  for_each_row(table, options.row_limit(table), print);
}

}  // namespace gpuinject::analyze
