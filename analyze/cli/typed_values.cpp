#include "analyze/cli/typed_values.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "analyze/base/error.h"
#include "schema/records.h"

namespace gpuinject::analyze {

std::optional<double> parse_number(std::string_view text) {
  while (text.ends_with(' ')) text.remove_suffix(1);
  double number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size() || !std::isfinite(number))
    return {};
  return number;
}

int64_t parse_duration(std::string_view option, std::string_view text) {
  constexpr std::pair<std::string_view, double> kUnits[] = {
      {"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};
  if (text == "0") return 0;
  for (const auto& [unit, nanoseconds] : kUnits) {
    if (!text.ends_with(unit)) continue;
    const auto number = parse_number(text.substr(0, text.size() - unit.size()));
    if (number && std::abs(*number * nanoseconds) < static_cast<double>(schema::kLatestTime)) {
      return std::llround(*number * nanoseconds);
    }
  }
  throw UserError(
      fmt::format("{} takes a time with its unit, such as 1.5s, 20ms, 3us or 100ns, not '{}'", option, text));
}

double parse_share(std::string_view option, std::string_view text) {
  if (text == "0") return 0;
  if (text.ends_with('%')) {
    const auto percent = parse_number(text.substr(0, text.size() - 1));
    if (percent && *percent >= 0) return *percent / 100;
  }
  throw UserError(fmt::format("{} takes a percentage, such as 10%, not '{}'", option, text));
}

}  // namespace gpuinject::analyze
