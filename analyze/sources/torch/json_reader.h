// A pull parser for JSON of any size, in constant memory.
//
// It is our own because torch.profiler's files are often not quite JSON: they hold raw control characters,
// invalid UTF-8, stray backslashes, bare `inf` and `nan`, and commas before a closing bracket. Strict
// libraries refuse such a file whole. Numbers stay text, so that times lose no digits to a double.
#pragma once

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
  explicit JsonReader(ByteStream& input) : input_(input), buffer_(size_t{64} << 10, '\0') {}

  bool at_object() { return next_character() == '{'; }
  bool at_array() { return next_character() == '['; }

  // Calls `visit(key)` for each member; it must take the value. Keys come in lower case, with only their
  // letters and digits, and last until the value is taken. A value that is not an object is skipped.
  template <class Visit>
  void members(Visit visit) {
    if (!at_object()) return skip();
    for (enter(); more('}');) visit(key());
  }

  // The same for the elements of an array.
  template <class Visit>
  void elements(Visit visit) {
    if (!at_array()) return skip();
    for (enter(); more(']');) visit();
  }

  // A string, or the spelling of a number; empty for anything else. It lasts until the next read.
  std::string_view text();
  // A number, quoted or not, times 10 to the power `decimals` and rounded; else kUnknown.
  int64_t number(int decimals = 0);
  void skip();
  // Reads to the end, so that a checksum there is checked. Fails if another document follows.
  void finish();

 private:
  char next_character() {
    while (true) {
      if (position_ == end_) refill();
      if (static_cast<unsigned char>(*position_) > ' ') return *position_;
      ++position_;
    }
  }
  char take();
  void refill();
  void enter();
  bool more(char closing);
  std::string_view key();
  std::string_view quoted_text();
  std::string_view bare_word();
  void append_escape(Utf16Decoder& decoder);
  [[noreturn]] void fail(std::string_view problem) const;

  ByteStream& input_;
  std::string buffer_;
  const char* position_ = nullptr;
  const char* end_ = nullptr;
  int64_t bytes_read_ = 0;
  int depth_ = 0;
  bool after_value_ = false;
  std::string text_;
  std::string key_;
};

// Decimal `text`, such as 12.5 or 1.25e1, times 10 to the power `decimals` and rounded; kUnknown if it is no
// number or too large.
int64_t parse_scaled(std::string_view text, int decimals);

}  // namespace gpuinject::analyze
