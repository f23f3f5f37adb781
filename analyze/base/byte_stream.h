// The content of a file, read once from front to back. Failures are BadFile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace gpuinject::analyze {

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Returns how many bytes it stored; 0 at the end.
  size_t read(std::span<char> bytes);
  // The next `count` bytes, or all that are left, without taking them.
  std::string_view peek(size_t count);

 private:
  virtual size_t produce(std::span<char> bytes) = 0;

  std::string peeked_;
};

// `on_read` is told the size of each piece that is read.
std::unique_ptr<ByteStream> file_stream(const std::string& path, std::function<void(int64_t)> on_read = {});

// Real traces shrink 3 to 40 times. Beyond its first bytes, a stream that expands more than this is refused.
inline constexpr int64_t kLargestExpansion = 500;
inline constexpr int64_t kBytesOfFreeExpansion = int64_t{64} << 20;

bool is_gzip(ByteStream& stream);
// A stream that is cut short ends early, without an error.
std::unique_ptr<ByteStream> gunzip(std::unique_ptr<ByteStream> stream);

// The text in UTF-8 with no byte-order mark, from UTF-8 or either kind of UTF-16.
std::unique_ptr<ByteStream> as_utf8(std::unique_ptr<ByteStream> stream);

// Joins the halves of UTF-16's surrogate pairs. A half that stands alone becomes U+FFFD.
class Utf16Decoder {
 public:
  void append(std::string& text, char32_t unit);

 private:
  char32_t high_half_ = 0;
};

}  // namespace gpuinject::analyze
