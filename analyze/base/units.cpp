#include "analyze/base/units.h"

#include <fmt/core.h>

#include <cmath>
#include <span>

namespace gpuinject::analyze {
namespace {

// Three significant digits, in the largest of `units` (each a thousand times the last) that the value fills.
std::string scaled(double value, std::span<const std::string_view> units) {
  size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  const int decimals = unit == 0 || std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

}  // namespace

std::string format_count(int64_t count) {
  std::string digits = std::to_string(count);
  const size_t sign = count < 0 ? 1 : 0;
  for (size_t position = digits.size(); position > sign + 3;) digits.insert(position -= 3, 1, ',');
  return digits;
}

std::string format_number(double number) {
  if (std::abs(number) >= 99.95 || number == std::round(number)) return format_count(std::llround(number));
  return fmt::format("{:.{}g}", number, std::abs(number) < 1 ? 2 : 3);
}

std::string format_duration(int64_t nanoseconds) {
  constexpr std::string_view kUnits[] = {"ns", "µs", "ms", "s"};
  return scaled(static_cast<double>(nanoseconds), kUnits);
}

std::string format_instant(int64_t nanoseconds) {
  return fmt::format("{:.6f} s", static_cast<double>(nanoseconds) / 1e9);
}

std::string format_bytes(double bytes) {
  constexpr std::string_view kUnits[] = {"B", "kB", "MB", "GB", "TB"};
  return scaled(bytes, kUnits);
}

std::string format_flops(double per_second) {
  return per_second < 1e12 ? format_number(per_second / 1e9) + " GFLOP/s"
                           : format_number(per_second / 1e12) + " TFLOP/s";
}

std::string format_share(double share) {
  const double percent = share * 100;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  // Near either end, rounding would claim "none" or "all".
  const bool fine = (percent != 0 && std::abs(percent) < 0.95) || (percent > 99 && percent < 99.95);
  return fmt::format("{:.{}f}%", percent, fine ? 1 : 0);
}

std::string counted(int64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", format_count(count), singular)
                        : fmt::format("{} {}", format_count(count), plural);
}

}  // namespace gpuinject::analyze
