#include "analyze/cli/nvprof/layout.h"

#include <fmt/core.h>

#include <cmath>

#include "analyze/base/safe_text.h"

namespace gpuinject::analyze::nvprof {
namespace {

constexpr std::string_view kTimeUnits[] = {"ns", "us", "ms", "s"};
constexpr std::string_view kSizeUnits[] = {"B", "KB", "MB", "GB"};
constexpr size_t kLargestUnit = 3;
constexpr double kKilobyte = 1024;

size_t fitting_unit(double value, double step) {
  // What would be rounded up to a whole step belongs to the next unit.
  constexpr double kRounding = 0.005;
  size_t unit = 0;
  for (; value >= step - kRounding && unit < kLargestUnit; ++unit) value /= step;
  return unit;
}

std::string significant(double value, int digits) {
  for (int decimals = digits - 1; decimals > 0; --decimals) {
    std::string text = fmt::format("{:.{}f}", value, decimals);
    if (std::ssize(text) <= digits + 1) return text;
  }
  return fmt::format("{:.0f}", value);
}

// 480ns, 5.4400us, 3.75338s
std::string time_text(double nanoseconds) {
  const size_t unit = fitting_unit(nanoseconds, 1000);
  const double value = nanoseconds / std::pow(1000, unit);
  return significant(value, unit == 0 ? 0 : unit == kLargestUnit ? 6 : 5) + std::string(kTimeUnits[unit]);
}

// 64B, 4.0000MB
std::string size_text(double bytes) {
  const size_t unit = fitting_unit(bytes, kKilobyte);
  return significant(bytes / std::pow(kKilobyte, unit), unit == 0 ? 0 : 5) + std::string(kSizeUnits[unit]);
}

std::string in_quotes(std::string_view text) {
  std::string cell = looks_like_formula(text) ? "\"'" : "\"";
  for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
  return cell + '"';
}

}  // namespace

Layout::Layout(std::vector<Field> fields, const Flags& flags, const TextSink& sink)
    : fields_(std::move(fields)),
      csv_(flags.csv),
      has_unit_row_(flags.csv || flags.time_unit != "auto"),
      sink_(sink) {
  for (const Field& field : fields_) scales_.push_back(scale_of(field, flags));
}

Layout::Scale Layout::scale_of(const Field& field, const Flags& flags) const {
  if (!has_unit_row_) return {};
  switch (field.kind) {
    case Kind::kPercent:
      return {"%", 1};
    case Kind::kSmallSize:
      return {"B", 1};
    case Kind::kSize:
      return {"MB", std::pow(kKilobyte, 2)};
    case Kind::kThroughput:
      return {"GB/s", std::pow(kKilobyte, 3)};
    case Kind::kTime: {
      size_t unit = flags.time_unit == "col" ? fitting_unit(static_cast<double>(field.largest), 1000) : 1;
      for (size_t named = 0; named <= kLargestUnit; ++named)
        unit = kTimeUnits[named] == flags.time_unit ? named : unit;
      return {kTimeUnits[unit], std::pow(1000, unit)};
    }
    default:
      return {};
  }
}

std::string Layout::cell(size_t index, const Value& value) const {
  if (value.empty()) return csv_ ? "" : "-";
  if (const auto* text = std::get_if<std::string>(&value.data))
    return csv_ ? in_quotes(terminal_text(*text, false)) : terminal_text(*text, false);
  const Kind kind = fields_[index].kind;
  if (kind == Kind::kInteger) return json_of(value).text;
  const auto* integer = std::get_if<int64_t>(&value.data);
  const double number = integer != nullptr ? static_cast<double>(*integer) : std::get<double>(value.data);
  if (kind == Kind::kPercent && !csv_) return fmt::format("{:.2f}{}", number, has_unit_row_ ? "" : "%");
  if (has_unit_row_) {
    const double scaled = number / scales_[index].size;
    return csv_ ? fmt::format("{:.6f}", scaled) : significant(scaled, 7);
  }
  if (kind == Kind::kTime) return time_text(number);
  return size_text(number) + (kind == Kind::kThroughput ? "/s" : "");
}

void Layout::print_cells(const std::vector<std::string>& cells) const {
  std::string line;
  for (size_t index = 0; index < cells.size(); ++index) {
    const int width = fields_[index].width;
    const int least = index == 0 ? 0 : 1;
    if (csv_) {
      line.append(least, ',');
    } else {
      line.append(width == 0 ? 2 : std::max(width - static_cast<int>(display_width(cells[index])), least),
                  ' ');
    }
    line += cells[index];
  }
  line.erase(line.find_last_not_of(' ') + 1);
  sink_(line + '\n');
}

void Layout::print_head() const {
  std::vector<std::string> titles;
  std::vector<std::string> units;
  for (size_t index = 0; index < fields_.size(); ++index) {
    titles.push_back(csv_ ? in_quotes(fields_[index].title) : fields_[index].title);
    units.emplace_back(scales_[index].name);
  }
  print_cells(titles);
  if (has_unit_row_) print_cells(units);
}

void Layout::print(const Row& row) const {
  std::vector<std::string> cells;
  cells.reserve(fields_.size());
  for (size_t index = 0; index < fields_.size(); ++index) cells.push_back(cell(index, row.at(index)));
  print_cells(cells);
}

}  // namespace gpuinject::analyze::nvprof
