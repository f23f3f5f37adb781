#include "analyze/sources/torch/json_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "analyze/base/bad_file.h"
#include "schema/records.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kLongestWord = 400;

bool is_digit(char character) { return character >= '0' && character <= '9'; }
bool is_lower(char character) { return character >= 'a' && character <= 'z'; }
bool is_upper(char character) { return character >= 'A' && character <= 'Z'; }

bool is_word_character(char character) {
  return is_digit(character) || character == '.' || character == '-' || character == '+' ||
         is_lower(character) || is_upper(character);
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, std::find_if_not(text.begin(), text.end(), is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

bool take_prefix(std::string_view& text, char prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

int64_t parse_scaled(std::string_view text, int decimals) {
  const bool negative = take_prefix(text, '-');
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = take_prefix(text, '.') ? take_digits(text) : "";
  int16_t exponent = 0;
  if (take_prefix(text, 'e') || take_prefix(text, 'E')) {
    take_prefix(text, '+');
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), exponent);
    if (parsed.ec != std::errc{}) return schema::kUnknown;
    text.remove_prefix(parsed.ptr - text.data());
  }
  if (!text.empty() || (whole.empty() && fraction.empty())) return schema::kUnknown;

  const auto digit = [&](size_t index) {
    if (index < whole.size()) return whole[index] - '0';
    return index - whole.size() < fraction.size() ? fraction[index - whole.size()] - '0' : 0;
  };
  const int64_t kept = std::ssize(whole) + exponent + decimals;
  const int64_t digits = std::ssize(whole) + std::ssize(fraction);
  int64_t value = 0;
  for (int64_t index = 0; index < kept && (value != 0 || index < digits); ++index) {
    if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit(index), &value)) {
      return schema::kUnknown;
    }
  }
  if (kept >= 0 && digit(kept) >= 5 && __builtin_add_overflow(value, 1, &value)) return schema::kUnknown;
  return negative ? -value : value;
}

void JsonReader::refill() {
  const size_t count = input_.read(buffer_);
  if (count == 0) throw JsonCutShort();
  bytes_read_ += static_cast<int64_t>(count);
  position_ = buffer_.data();
  end_ = position_ + count;
}

char JsonReader::take() {
  if (position_ == end_) refill();
  return *position_++;
}

void JsonReader::fail(std::string_view problem) const {
  throw BadFile(fmt::format("is not a readable JSON trace: {} at byte {}. Copy or export it again.", problem,
                            bytes_read_ - (end_ - position_)));
}

void JsonReader::enter() {
  if (++depth_ > kDeepestJson) fail(fmt::format("it nests deeper than {} levels", kDeepestJson));
  ++position_;
  after_value_ = false;
}

bool JsonReader::more(char closing) {
  for (; next_character() == ','; ++position_) after_value_ = false;
  if (*position_ == closing) {
    ++position_;
    --depth_;
    after_value_ = true;
    return false;
  }
  if (after_value_) fail(fmt::format("a comma or '{}' is missing", closing));
  return true;
}

std::string_view JsonReader::key() {
  if (next_character() != '"') fail("a key is missing");
  const std::string_view name = quoted_text();
  key_.resize(name.size());
  char* end = key_.data();
  for (const char character : name) {
    if (is_lower(character) || is_digit(character)) *end++ = character;
    if (is_upper(character)) *end++ = static_cast<char>(character - 'A' + 'a');
  }
  if (next_character() != ':') fail("a colon is missing");
  ++position_;
  return {key_.data(), end};
}

void JsonReader::append_escape(Utf16Decoder& decoder) {
  constexpr std::string_view kLetters = "\"\\/bfnrt", kMeanings = "\"\\/\b\f\n\r\t";
  const char letter = take();
  if (const size_t known = kLetters.find(letter); known != std::string_view::npos) {
    return text_.push_back(kMeanings[known]);
  }
  std::string digits;
  while (letter == 'u' && digits.size() < 4) {
    if (position_ == end_) refill();
    if (std::isxdigit(static_cast<unsigned char>(*position_)) == 0) break;
    digits += take();
  }
  if (digits.size() == 4) return decoder.append(text_, std::stoi(digits, nullptr, 16));
  text_.append({'\\', letter}).append(digits);  // as in a Windows path that nobody escaped
}

std::string_view JsonReader::quoted_text() {
  ++position_;
  text_.clear();
  Utf16Decoder decoder;
  while (true) {
    if (position_ == end_) refill();
    const char* stop = std::find_if(position_, end_, [](char one) { return one == '"' || one == '\\'; });
    const std::string_view piece(position_, stop);
    const bool ended = stop != end_ && *stop == '"';
    position_ = stop == end_ ? stop : stop + 1;
    if (ended && text_.empty()) return piece;
    text_.append(piece);
    if (stop != end_ && !ended) append_escape(decoder);
    if (text_.size() > kLongestJsonText) text_.resize(kLongestJsonText);
    if (ended) return text_;
  }
}

std::string_view JsonReader::bare_word() {
  text_.clear();
  while (true) {
    const char* stop = std::find_if_not(position_, end_, is_word_character);
    const std::string_view piece(position_, stop);
    position_ = stop;
    if (text_.size() + piece.size() > kLongestWord) fail("a number is too long");
    if (stop != end_ && text_.empty()) return piece;
    text_.append(piece);
    if (stop != end_) return text_;
    refill();
  }
}

std::string_view JsonReader::text() {
  const char first = next_character();
  if (first == '{' || first == '[') {
    skip();
    return {};
  }
  after_value_ = true;
  if (first == '"') return quoted_text();
  // Some versions write a key with no value at all.
  if (first == ',' || first == '}') return {};
  if (!is_word_character(first)) fail("a value is missing");
  const std::string_view word = bare_word();
  return word == "null" ? "" : word;
}

int64_t JsonReader::number(int decimals) { return parse_scaled(text(), decimals); }

void JsonReader::finish() {
  try {
    if (at_object() || at_array()) {
      throw BadFile(
          "holds several JSON documents. Give each trace a file of its own, and name their folder.");
    }
    while (true) refill();
  } catch (const JsonCutShort&) {
    return;  // Here the end is in its place.
  }
}

void JsonReader::skip() {
  if (at_object()) {
    members([this](std::string_view) { skip(); });
  } else if (at_array()) {
    elements([this] { skip(); });
  } else {
    text();
  }
}

}  // namespace gpuinject::analyze
