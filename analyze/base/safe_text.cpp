#include "analyze/base/safe_text.h"

#include <fmt/core.h>
#include <utf8cpp/utf8.h>

#include <cstdint>

namespace gpuinject::analyze {
namespace {

constexpr char32_t kInvalid = 0xffffffff;

struct Character {
  char32_t code = kInvalid;
  size_t bytes = 1;
};

Character first_character(std::string_view text) {
  constexpr size_t kLongestCharacter = 4;
  auto next = text.begin();
  if (utf8::find_invalid(next, next + std::min(text.size(), kLongestCharacter)) == next) return {};
  const char32_t code = utf8::unchecked::next(next);
  return {code, static_cast<size_t>(next - text.begin())};
}

// Includes the marks that reorder or break a line.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

// wcwidth depends on installed locales, which a server may lack.
size_t columns(char32_t code) {
  if ((code >= 0x300 && code <= 0x36f) || (code >= 0x200b && code <= 0x200d) ||
      (code >= 0xfe00 && code <= 0xfe0f))
    return 0;
  constexpr std::pair<char32_t, char32_t> kWide[] = {
      {0x1100, 0x115f}, {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},   {0xf900, 0xfaff},  {0xfe30, 0xfe6f},
      {0xff00, 0xff60}, {0xffe0, 0xffe6}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};
  for (const auto& [first, last] : kWide) {
    if (code >= first && code <= last) return 2;
  }
  return 1;
}

std::string ascii_spelling(char32_t code) {
  constexpr std::pair<char32_t, const char*> kSpellings[] = {
      {U'µ', "u"}, {U'·', "|"}, {U'→', "->"}, {U'…', "..."}, {U'×', "x"}, {U'█', "#"}, {U'±', "+/-"},
      {U'–', "-"}, {U'≈', "~"}, {U'≤', "<="}, {U'≥', ">="},  {U'›', ">"}, {U'−', "-"}};
  for (const auto& [symbol, spelling] : kSpellings) {
    if (symbol == code) return spelling;
  }
  return fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
}

}  // namespace

std::string terminal_text(std::string_view text, bool ascii) {
  std::string result;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.code == kInvalid || (character.bytes == 1 && is_control(character.code))) {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    } else if (is_control(character.code) || (ascii && character.bytes > 1)) {
      result += ascii_spelling(character.code);
    } else {
      result += text.substr(0, character.bytes);
    }
    text.remove_prefix(character.bytes);
  }
  return result;
}

std::string backslashed(std::string_view text, std::string_view special) {
  std::string result;
  for (const char character : text) {
    if (special.find(character) != std::string_view::npos) result += '\\';
    result += character;
  }
  return result;
}

bool looks_like_formula(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

std::string shell_word(const std::string& text) {
  std::string word = text.starts_with('-') ? "./" + text : text;
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@";
  if (word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char character : word) quoted += character == '\'' ? "'\\''" : std::string(1, character);
  return quoted + "'";
}

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) text.append(&word == words.data() ? "" : separator).append(word);
  return text;
}

uint32_t stable_hash(std::string_view text) {
  uint32_t hash = 2166136261U;
  for (const char letter : text) hash = (hash ^ static_cast<uint8_t>(letter)) * 16777619U;
  return hash;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    width += columns(character.code);
    text.remove_prefix(character.bytes);
  }
  return width;
}

size_t fitting_prefix(std::string_view text, size_t width) {
  size_t length = 0;
  for (size_t used = 0; length < text.size();) {
    const Character character = first_character(text.substr(length));
    used += columns(character.code);
    if (used > width) break;
    length += character.bytes;
  }
  return length;
}

std::string cut_in_middle(std::string_view text, size_t width, bool ascii) {
  const size_t whole = display_width(text);
  if (whole <= width) return std::string(text);
  const std::string_view mark = ascii ? "..." : "…";
  if (width <= display_width(mark)) return std::string(text.substr(0, fitting_prefix(text, width)));
  const size_t kept = width - display_width(mark);
  const size_t tail_width = kept / 2;
  std::string_view tail = text.substr(fitting_prefix(text, whole - tail_width));
  if (display_width(tail) > tail_width) tail.remove_prefix(first_character(tail).bytes);
  return fmt::format("{}{}{}", text.substr(0, fitting_prefix(text, kept - tail_width)), mark, tail);
}

std::vector<std::string_view> parts_of(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start < text.size(); start += parts.back().size() + 1)
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  return parts;
}

}  // namespace gpuinject::analyze
