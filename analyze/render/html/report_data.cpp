#include "analyze/render/html/report_data.h"

#include <algorithm>

#include "analyze/render/render.h"

namespace gpuinject::analyze::html {
namespace {

constexpr size_t kMostRows = 1000;

bool is_shown(const Table& table) { return table.text_rows > 0 && !table.rows.empty(); }

std::vector<size_t> shown_columns(const Table& table) {
  std::vector<size_t> shown;
  for (size_t index = 0; index < table.columns.size(); ++index) {
    const Column& column = table.columns[index];
    const auto is_empty = [&](const Row& row) { return row.at(index).empty(); };
    if (column.title.empty() && column.unit != Unit::kBar) continue;
    if (!column.optional || !std::all_of(table.rows.begin(), table.rows.end(), is_empty))
      shown.push_back(index);
  }
  return shown;
}

// The text to show, then the number to sort by or the name in full.
Json cell(const Table& table, const Row& row, size_t index) {
  const Column& column = table.columns[index];
  const std::string text = format_value(row.at(index), column.unit);
  if (!std::holds_alternative<std::string>(row[index].data)) return tuple(text, row[index]);
  const auto full = std::find_if(table.columns.begin(), table.columns.end(),
                                 [](const Column& other) { return other.key == "name"; });
  return column.key == "short_name" && full != table.columns.end()
             ? tuple(text, row[full - table.columns.begin()])
             : tuple(text);
}

Json table_data(const Table& table, size_t most_bytes) {
  const std::vector<size_t> shown = shown_columns(table);
  std::vector<Json> rows;
  for (size_t bytes = 0; rows.size() < std::min(table.rows.size(), kMostRows) && bytes < most_bytes;) {
    const Row& row = table.rows[rows.size()];
    bytes += rows.emplace_back(json_array(shown, [&](size_t index) { return cell(table, row, index); }))
                 .text.size();
  }
  const Json columns = json_array(shown, [&](size_t index) {
    const Column& column = table.columns[index];
    return tuple(column.title, column.unit == Unit::kBar    ? "bar"
                               : column.unit == Unit::kText ? "text"
                                                            : "number");
  });
  return json_object({{"sentence", to_json(table.sentence)},
                      {"columns", columns},
                      {"rows", json_array(rows)},
                      {"shown", to_json(table.text_rows)},
                      {"total", to_json(table.rows.size())}});
}

}  // namespace

Json report_data(const Report& report, size_t most_bytes) {
  constexpr size_t kMostLines = 12;
  const auto tables = std::count_if(report.blocks.begin(), report.blocks.end(), [](const auto& block) {
    return std::holds_alternative<Table>(block) && is_shown(std::get<Table>(block));
  });
  std::vector<Json> blocks;
  for (const auto& block : report.blocks) {
    if (const auto* table = std::get_if<Table>(&block)) {
      if (is_shown(*table)) blocks.push_back(table_data(*table, most_bytes / tables));
    } else if (const Line& line = std::get<Line>(block); !line.text.empty() && blocks.size() < kMostLines) {
      blocks.push_back(to_json(line.lead + line.text));
    }
  }
  return json_array(blocks);
}

}  // namespace gpuinject::analyze::html
