// A pull parser for JSON of any size, in constant memory.
//
// It is our own because torch.profiler's files are often not quite JSON: they hold raw control characters,
// invalid UTF-8, stray backslashes, quotes inside strings, bare words such as `inf` and `N/A`, and commas
// before a closing bracket. Strict libraries refuse such a file whole. Numbers stay text, so that times lose
// no digits to a double.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "analyze/base/byte_stream.h"

namespace gpuinject::analyze {

inline constexpr int kDeepestJson = 64;
inline constexpr size_t kLongestJsonText = size_t{1} << 20;  // the rest of a longer string is dropped

// The text ended inside a value. Other faults are BadFile.
struct JsonCutShort : std::exception {};

class JsonReader {
 public:
  explicit JsonReader(ByteStream& input) : input_(input) {}

  bool at_object() { return next_character() == '{'; }
  bool at_array() { return next_character() == '['; }

  // Calls `visit(key)` for each member; it must take the value. Keys come in lower case, with only their
  // letters and digits, and last until the value is taken. A value that is not an object is skipped.
  template <class Visit>
  void members(Visit visit) {
    if (!at_object()) return skip();
    for (enter('}'); more();) visit(key());
  }

  // The same for the elements of an array.
  template <class Visit>
  void elements(Visit visit) {
    if (!at_array()) return skip();
    for (enter(']'); more();) visit();
  }

  // A string, or the spelling of a number; empty for anything else. It lasts until the next read.
  std::string_view text() { return value(true); }
  // The same, where the profiler writes no name of the user's, so that the first quote ends a string.
  std::string_view word() { return value(false); }
  // A number, quoted or not, times 10 to the power `decimals` and rounded; else kUnknown.
  int64_t number(int decimals = 0);
  void skip();
  // Reads to the end, so that a checksum there is checked. Returns the start of any text after the document.
  std::string finish();

 private:
  struct Place {
    int64_t byte = 0;
    int64_t line = 1;
  };
  // How well the text after a quote goes on as JSON.
  enum class Sequel : uint8_t { kImpossible, kPossible, kCertain };

  char next_character() {
    while (true) {
      if (position_ == end_) refill();
      if (static_cast<unsigned char>(*position_) > ' ') return *position_;
      ++position_;
    }
  }
  char take();
  bool load(size_t wanted);
  void refill();
  std::string_view ahead();
  void enter(char closing);
  bool more();
  std::string_view key();
  std::string_view value(bool may_hold_quotes);
  std::string_view quoted_text(bool may_hold_quotes);
  Sequel sequel();
  std::string_view bare_word();
  void append_escape(Utf16Decoder& decoder);
  Place place();
  [[noreturn]] static void fail(std::string_view problem, Place place);

  ByteStream& input_;
  std::string buffer_ = std::string(size_t{64} << 10, '\0');
  const char* position_ = buffer_.data();
  const char* end_ = position_;
  const char* counted_ = position_;  // `place_` is that of this character
  Place place_;
  std::array<char, kDeepestJson> closings_{};  // of the objects and arrays that are open
  int depth_ = 0;
  bool after_value_ = false;
  std::string text_;
  std::string key_;
};

// Decimal `text`, such as 12.5 or 1.25e1, times 10 to the power `decimals` and rounded; kUnknown if it is no
// number or too large.
int64_t parse_scaled(std::string_view text, int decimals);

}  // namespace gpuinject::analyze
