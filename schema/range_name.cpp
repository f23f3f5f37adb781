#include "schema/range_name.h"

#include <charconv>

namespace gpuinject::schema {
namespace {

constexpr std::string_view kSequence = ", seq = ";
constexpr std::string_view kOpId = ", op_id = ";
constexpr std::string_view kOtherSuffixes[] = {", sizes = ", ", stashed seq = "};

// Removes "PREFIX NUMBER" from the front of `text`, provided that printing the number restores it.
int64_t take_number(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return kUnknown;
  const std::string_view digits = text.substr(prefix.size());
  int64_t number = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  const auto length = static_cast<size_t>(parsed.ptr - digits.data());
  if (parsed.ec != std::errc{} || digits[0] == '-' || (digits[0] == '0' && length > 1)) return kUnknown;
  text = digits.substr(length);
  return number;
}

bool starts_suffix(std::string_view text) {
  return text.starts_with(kSequence) || text.starts_with(kOpId) || text.starts_with(kOtherSuffixes[0]) ||
         text.starts_with(kOtherSuffixes[1]);
}

}  // namespace

RangeName split_range_name(std::string_view name) {
  size_t cut = name.find(',');
  while (cut != std::string_view::npos && !starts_suffix(name.substr(cut))) cut = name.find(',', cut + 1);
  if (cut == std::string_view::npos) return {.base = name};
  RangeName parts{.base = name.substr(0, cut), .suffix = name.substr(cut)};
  parts.sequence = take_number(parts.suffix, kSequence);
  parts.op_id = take_number(parts.suffix, kOpId);
  return parts;
}

}  // namespace gpuinject::schema
