#include "analyze/reports/kernel_origins.h"

#include "analyze/base/safe_text.h"
#include "analyze/reports/table_parts.h"

namespace gpuinject::analyze {

std::string place_in_short(const OperatorRow& row) {
  constexpr size_t kRoom = 24;
  const std::string& line = row.inside.empty() ? row.where : row.inside;
  if (row.module.empty()) return line.substr(0, line.find(" in "));
  std::string function = row.inside.substr(row.inside.rfind(' ') + 1);
  function = function.empty() || function.ends_with("forward") ? "" : ", " + function;
  std::string_view end = row.module;
  for (size_t dot = 0; end.size() + function.size() > kRoom &&
                       (dot = end.find_first_of("./")) != std::string_view::npos && end.substr(dot) != ".*";)
    end.remove_prefix(dot + 1);
  if (end.starts_with("*.")) end.remove_prefix(2);
  const bool only_function = !function.empty() && end.size() + function.size() > kRoom;
  return cut_in_middle(valid_utf8(only_function ? function.substr(2) : std::string(end) + function), kRoom,
                       false);
}

void add_origin_columns(Table& table, std::string_view before, const std::vector<OperatorRow>& main_origins,
                        const std::vector<Index>& names) {
  const auto position = std::ranges::find(table.columns, before, &Column::key) - table.columns.begin();
  table.columns.insert(table.columns.begin() + position, {"", "mostly in", Unit::kText, true});
  append(table.columns, {{"operator", ""}, {"module", ""}, {"shapes", ""}, {"where", ""}, {"inside", ""}});
  for (size_t index = 0; index < names.size(); ++index) {
    const OperatorRow& origin = main_origins[names[index]];
    Row& row = table.rows[index];
    row.insert(row.begin() + position, known(place_in_short(origin)));
    append(row, {known(origin.operator_name), known(origin.module), known(origin.shapes), known(origin.where),
                 known(origin.inside)});
  }
}

}  // namespace gpuinject::analyze
