#include "analyze/render/text_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"
#include "analyze/render/render.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kSpacing = 2;
constexpr size_t kWidestBar = 30;
// Text columns shrink to the first of these before a column is dropped, and to the second after that.
constexpr size_t kComfortableText = 30;
constexpr size_t kNarrowestText = 14;

struct TextColumn {
  const Column* column = nullptr;
  size_t index = 0;
  std::vector<std::string> cells;  // the title, then the rows
  size_t width = 0;

  bool flexible() const { return column->unit == Unit::kText || column->unit == Unit::kBar; }
};

double number_in(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value.data)) return static_cast<double>(*integer);
  const auto* real = std::get_if<double>(&value.data);
  return real != nullptr ? *real : 0;
}

size_t total_width(const std::vector<TextColumn>& columns, size_t text_limit = SIZE_MAX) {
  size_t total = 0;
  for (const TextColumn& column : columns) {
    total += (column.flexible() ? std::min(column.width, text_limit) : column.width) + kSpacing;
  }
  return total - kSpacing;
}

void drop_optional_columns(std::vector<TextColumn>& columns, size_t width) {
  for (size_t index = columns.size(); index-- > 1 && total_width(columns, kComfortableText) > width;) {
    if (columns[index].column->optional) columns.erase(columns.begin() + static_cast<ptrdiff_t>(index));
  }
}

// Columns that still do not fit go to further parts, each of which repeats the first column.
std::vector<std::vector<TextColumn>> split(const std::vector<TextColumn>& columns, size_t width) {
  std::vector<std::vector<TextColumn>> parts = {{columns[0]}};
  for (size_t index = 1; index < columns.size(); ++index) {
    std::vector<TextColumn>& part = parts.back();
    part.push_back(columns[index]);
    if (part.size() <= 2 || total_width(part, kNarrowestText) <= width) continue;
    part.pop_back();
    if (columns[index].column->unit != Unit::kBar) parts.push_back({columns[0], columns[index]});
  }
  return parts;
}

void fit(std::vector<TextColumn>& columns, size_t width) {
  size_t limit = width;
  while (limit > kNarrowestText && total_width(columns, limit) > width) --limit;
  for (TextColumn& column : columns) {
    if (column.flexible()) column.width = std::min(column.width, limit);
  }
  while (total_width(columns) > width) {
    --std::max_element(columns.begin(), columns.end(), [](const TextColumn& left, const TextColumn& right) {
        return left.width < right.width;
      })->width;
  }
}

std::string bar(double share, size_t width, bool ascii) {
  const auto length =
      static_cast<size_t>(std::ceil(std::clamp(share, 0.0, 1.0) * static_cast<double>(width)));
  std::string drawn;
  for (size_t index = 0; index < length; ++index) drawn += ascii ? "#" : "█";
  return drawn;
}

std::vector<TextColumn> shown_columns(const std::vector<Column>& columns, const std::vector<Row>& rows,
                                      bool ascii) {
  std::vector<TextColumn> shown;
  for (size_t index = 0; index < columns.size(); ++index) {
    const Column& column = columns[index];
    const bool is_bar = column.unit == Unit::kBar;
    const bool all_empty =
        std::all_of(rows.begin(), rows.end(), [&](const Row& row) { return row.at(index).empty(); });
    if ((column.title.empty() && !is_bar) || (column.optional && all_empty)) continue;
    TextColumn text{&column, index, {terminal_text(column.title, ascii)}, is_bar ? kWidestBar : 0};
    for (const Row& row : rows)
      text.cells.push_back(terminal_text(format_value(row[index], column.unit), ascii));
    for (const std::string& cell : text.cells) text.width = std::max(text.width, display_width(cell));
    shown.push_back(std::move(text));
  }
  return shown;
}

std::vector<std::string> lines_of(const std::vector<TextColumn>& shown, const std::vector<Row>& rows,
                                  const Terminal& terminal) {
  std::vector<std::string> lines(rows.size() + 1);
  for (size_t line = 0; line < lines.size(); ++line) {
    for (const TextColumn& column : shown) {
      const std::string cell =
          column.column->unit == Unit::kBar && line > 0
              ? bar(number_in(rows[line - 1][column.index]), column.width, terminal.ascii)
              : cut_in_middle(column.cells[line], column.width, terminal.ascii);
      const std::string padding(column.width - display_width(cell), ' ');
      lines[line] += column.flexible() ? cell + padding : padding + cell;
      lines[line].append(kSpacing, ' ');
    }
    lines[line].erase(lines[line].find_last_not_of(' ') + 1);
  }
  return lines;
}

}  // namespace

std::string format_value(const Value& value, Unit unit) {
  if (unit == Unit::kBar) return "";
  if (value.empty()) return "-";
  if (const auto* text = std::get_if<std::string>(&value.data)) return *text;
  if (const auto* flag = std::get_if<bool>(&value.data)) return *flag ? "yes" : "no";
  const double number = number_in(value);
  switch (unit) {
    case Unit::kCount:
      return format_number(number);
    case Unit::kNanoseconds:
      return format_duration(std::llround(number));
    case Unit::kInstant:
      return format_instant(std::llround(number));
    case Unit::kBytes:
      return format_bytes(number);
    case Unit::kBytesPerSecond:
      return format_bytes(number) + "/s";
    case Unit::kShare:
      return format_share(number);
    default:
      return json_of(value).text;
  }
}

std::vector<std::vector<std::string>> lay_out_table(const std::vector<Column>& columns,
                                                    const std::vector<Row>& rows, const Terminal& terminal) {
  std::vector<TextColumn> shown = shown_columns(columns, rows, terminal.ascii);
  if (shown.empty()) return {};
  drop_optional_columns(shown, terminal.width);
  std::vector<std::vector<std::string>> parts;
  for (std::vector<TextColumn>& part : split(shown, terminal.width)) {
    fit(part, terminal.width);
    parts.push_back(lines_of(part, rows, terminal));
  }
  return parts;
}

}  // namespace gpuinject::analyze
