#include "schema/utf8.h"

#include <fmt/core.h>
#include <utf8cpp/utf8.h>

#include <utility>

namespace gpuinject::schema {

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string valid_utf8(std::string_view text) {
  std::string result;
  for (auto next = text.begin(); next != text.end();) {
    const auto invalid = utf8::find_invalid(next, text.end());
    result.append(std::exchange(next, invalid), invalid);
    if (next != text.end()) result += fmt::format("\\x{:02x}", static_cast<uint8_t>(*next++));
  }
  return result;
}

}  // namespace gpuinject::schema
