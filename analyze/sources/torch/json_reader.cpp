#include "analyze/sources/torch/json_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

#include "analyze/base/bad_file.h"
#include "schema/records.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kLongestWord = 400;
// Enough to see the next key behind any indentation.
constexpr size_t kLookahead = 256;

bool is_digit(char character) { return character >= '0' && character <= '9'; }
bool is_lower(char character) { return character >= 'a' && character <= 'z'; }
bool is_upper(char character) { return character >= 'A' && character <= 'Z'; }

constexpr std::array<bool, 256> kWordCharacters = [] {
  std::array<bool, 256> table{};
  for (char character = '!'; character <= '~'; ++character)
    table[character] = std::string_view("{}[],:\"").find(character) == std::string_view::npos;
  return table;
}();

bool is_word_character(unsigned char character) { return kWordCharacters[character]; }

std::string_view take_digits(std::string_view& text) {
  size_t length = 0;
  while (length < text.size() && is_digit(text[length])) ++length;
  const std::string_view digits = text.substr(0, length);
  text.remove_prefix(digits.size());
  return digits;
}

bool take_prefix(std::string_view& text, char prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(1);
  return true;
}

void skip_space(std::string_view& text) {
  while (!text.empty() && static_cast<unsigned char>(text[0]) <= ' ') text.remove_prefix(1);
}

// Whether the text begins like `"key":`, as far as it goes.
bool starts_with_key(std::string_view text) {
  if (!take_prefix(text, '"')) return text.empty();
  size_t length = 0;
  while (length < text.size() && text[length] != '"') length += text[length] == '\\' ? 2 : 1;
  text.remove_prefix(std::min(length + 1, text.size()));
  skip_space(text);
  return text.empty() || text[0] == ':';
}

int brackets_opened_in(std::string_view text) {
  int opened = 0;
  for (const char character : text) {
    if (character == '{' || character == '[' || character == '(') ++opened;
    if (character == '}' || character == ']' || character == ')') --opened;
  }
  return opened;
}

// A string that takes in one of these has lost its end.
bool continues_key_of_event(std::string_view text) {
  return text.starts_with("ph\":") || text.starts_with("pid\":") || text.starts_with("dur\":");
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

JsonReader::Place JsonReader::place() {
  place_.byte += position_ - counted_;
  const std::string_view passed(counted_, position_);
  for (size_t at = passed.find('\n'); at != std::string_view::npos; at = passed.find('\n', at + 1))
    ++place_.line;
  counted_ = position_;
  return place_;
}

// Moves what is unread to the front, and adds to it. False if the input ends before `wanted` bytes are there.
bool JsonReader::load(size_t wanted) {
  place();
  size_t size = end_ - position_;
  std::memmove(buffer_.data(), position_, size);
  for (size_t count = 1; size < wanted && count > 0; size += count)
    count = input_.read(std::span(buffer_).subspan(size));
  counted_ = position_ = buffer_.data();
  end_ = position_ + size;
  return size >= wanted;
}

void JsonReader::refill() {
  if (!load(1)) throw JsonCutShort();
}

std::string_view JsonReader::ahead() {
  if (static_cast<size_t>(end_ - position_) < kLookahead) load(kLookahead);
  return std::string_view(position_, end_).substr(0, kLookahead);
}

char JsonReader::take() {
  if (position_ == end_) refill();
  return *position_++;
}

void JsonReader::fail(std::string_view problem, Place place) {
  throw BadFile(fmt::format(
      "is not a readable JSON trace: {} at byte {}, in line {} of its text. Mend or delete the entry there.",
      problem, place.byte, place.line));
}

void JsonReader::enter(char closing) {
  if (depth_ == kDeepestJson) fail(fmt::format("it nests deeper than {} levels", kDeepestJson), place());
  closings_[depth_++] = closing;
  ++position_;
  after_value_ = false;
}

bool JsonReader::more() {
  const char closing = closings_[depth_ - 1];
  for (; next_character() == ','; ++position_) after_value_ = false;
  if (*position_ == closing) {
    ++position_;
    --depth_;
    after_value_ = true;
    return false;
  }
  if (after_value_) fail(fmt::format("a comma or '{}' is missing", closing), place());
  return true;
}

std::string_view JsonReader::key() {
  if (next_character() != '"') fail("a key is missing", place());
  const std::string_view name = quoted_text(false);
  key_.resize(name.size());
  char* end = key_.data();
  for (const char character : name) {
    if (is_lower(character) || is_digit(character)) *end++ = character;
    if (is_upper(character)) *end++ = static_cast<char>(character - 'A' + 'a');
  }
  if (next_character() != ':') fail("a colon is missing", place());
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

JsonReader::Sequel JsonReader::sequel() {
  std::string_view rest = ahead();
  if (rest.starts_with(", \"pid\":")) return Sequel::kCertain;  // what the profiler writes after a name
  const size_t with_space = rest.size();
  skip_space(rest);
  // This is a missing comma, which more() reports.
  if (rest.size() < with_space && starts_with_key(rest)) return Sequel::kPossible;
  int depth = depth_;
  bool has_comma = false;
  for (; depth > 0 && !rest.empty(); skip_space(rest)) {
    if (take_prefix(rest, closings_[depth - 1])) {
      --depth;
      has_comma = false;
    } else if (take_prefix(rest, ',')) {
      has_comma = true;
    } else {
      const bool goes_on = has_comma && (closings_[depth - 1] == ']' || starts_with_key(rest));
      return goes_on ? Sequel::kPossible : Sequel::kImpossible;
    }
  }
  return Sequel::kPossible;
}

// The profiler does not escape the quotes in a name, which can be source code. So a quote ends the string
// only if JSON goes on after it, and not if it closes a quotation between brackets, as in {"a": "b", "c":
// "d"}.
std::string_view JsonReader::quoted_text(bool may_hold_quotes) {
  ++position_;
  text_.clear();
  Utf16Decoder decoder;
  std::optional<Place> first_inner_quote;
  bool in_quotation = false;
  int64_t open_brackets = 0;
  while (true) {
    if (position_ == end_) refill();
    const char* stop = std::find_if(position_, end_, [](char one) { return one == '"' || one == '\\'; });
    const std::string_view piece(position_, stop);
    const char mark = stop == end_ ? '\0' : *stop;
    position_ = stop == end_ ? stop : stop + 1;
    // Looking further than the buffer goes would move the piece.
    const auto ends_in_place = [&] {
      return static_cast<size_t>(end_ - position_) >= kLookahead && sequel() != Sequel::kImpossible;
    };
    if (mark == '"' && text_.empty() && (!may_hold_quotes || ends_in_place())) return piece;
    text_.append(piece);
    open_brackets += brackets_opened_in(piece);
    if (mark == '\\') append_escape(decoder);
    if (text_.size() > kLongestJsonText) text_.resize(kLongestJsonText);
    if (mark != '"') continue;

    const Sequel needed = in_quotation && open_brackets > 0 ? Sequel::kCertain : Sequel::kPossible;
    if (!may_hold_quotes || sequel() >= needed) return text_;
    if (!first_inner_quote) first_inner_quote = place();
    if (continues_key_of_event(ahead())) fail("a string has no proper end", *first_inner_quote);
    in_quotation = !in_quotation;
    text_ += '"';
  }
}

std::string_view JsonReader::bare_word() {
  text_.clear();
  while (true) {
    const char* stop = position_;
    while (stop != end_ && is_word_character(*stop)) ++stop;
    const std::string_view piece(position_, stop);
    position_ = stop;
    if (text_.size() + piece.size() > kLongestWord) fail("a number is too long", place());
    if (stop != end_ && text_.empty()) return piece;
    text_.append(piece);
    if (stop != end_) return text_;
    refill();
  }
}

std::string_view JsonReader::value(bool may_hold_quotes) {
  const char first = next_character();
  if (first == '{' || first == '[') {
    skip();
    return {};
  }
  after_value_ = true;
  if (first == '"') return quoted_text(may_hold_quotes);
  // Some versions write a key with no value at all.
  if (first == ',' || first == '}') return {};
  if (!is_word_character(first)) fail("a value is missing", place());
  const std::string_view bare = bare_word();
  return bare == "null" ? "" : bare;
}

int64_t JsonReader::number(int decimals) { return parse_scaled(word(), decimals); }

std::string JsonReader::finish() {
  std::string rest;
  do {
    while (position_ != end_ && static_cast<unsigned char>(*position_) <= ' ') ++position_;
    if (rest.empty() && position_ != end_) rest = ahead();
    position_ = end_;
  } while (load(1));
  return rest;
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
