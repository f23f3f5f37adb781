#include "analyze/base/byte_stream.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <utf8cpp/utf8.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "analyze/base/bad_file.h"
#include "analyze/base/descriptor.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kBufferBytes = size_t{32} << 10;

size_t take_front(std::string& text, std::span<char> bytes) {
  const size_t count = text.copy(bytes.data(), bytes.size());
  text.erase(0, count);
  return count;
}

class FileStream : public ByteStream {
 public:
  FileStream(const std::string& path, std::function<void(int64_t)> on_read)
      : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)), on_read_(std::move(on_read)) {
    if (file_.number() < 0) fail();
  }

 private:
  [[noreturn]] static void fail() {
    if (errno == ENOENT) throw BadFile("does not exist. Check the path.");
    throw BadFile(
        fmt::format("cannot be read: {}. Check the path and its permissions.", std::strerror(errno)));
  }

  size_t produce(std::span<char> bytes) override {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.number(), bytes.data(), bytes.size()));
    if (count < 0) fail();
    if (on_read_) on_read_(count);
    return count;
  }

  Descriptor file_;
  std::function<void(int64_t)> on_read_;
};

class GzipStream : public ByteStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&state_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  bool has_input() {
    if (state_.avail_in > 0) return true;
    state_.next_in = reinterpret_cast<Bytef*>(input_.data());
    state_.avail_in = source_->read(input_);
    bytes_in_ += state_.avail_in;
    return state_.avail_in > 0;
  }

  void inflate_some() {
    const int code = inflate(&state_, Z_NO_FLUSH);
    if (code == Z_STREAM_END) {
      // Another member may follow, as from pigz or cat. Anything else is padding.
      ended_ = !has_input() || *state_.next_in != 0x1f;
      inflateReset(&state_);
    } else if (code == Z_BUF_ERROR) {
      ended_ = !has_input();
    } else if (code != Z_OK) {
      throw BadFile(fmt::format("is a damaged gzip file ({}). Copy it again from its source.",
                                state_.msg != nullptr ? state_.msg : "bad data"));
    }
  }

  size_t produce(std::span<char> bytes) override {
    state_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    state_.avail_out = bytes.size();
    while (!ended_ && state_.avail_out == bytes.size()) inflate_some();
    const size_t count = bytes.size() - state_.avail_out;
    bytes_out_ += static_cast<int64_t>(count);
    if (bytes_out_ > kBytesOfFreeExpansion && bytes_out_ > bytes_in_ * kLargestExpansion) {
      throw BadFile(
          fmt::format("expands more than {} times, which no real trace does. If you trust it, "
                      "unpack it with gunzip first.",
                      kLargestExpansion));
    }
    return count;
  }

  std::unique_ptr<ByteStream> source_;
  z_stream state_{};
  std::array<char, kBufferBytes> input_{};
  int64_t bytes_in_ = 0;
  int64_t bytes_out_ = 0;
  bool ended_ = false;
};

class Utf16Stream : public ByteStream {
 public:
  Utf16Stream(std::unique_ptr<ByteStream> source, bool big_endian)
      : source_(std::move(source)), high_byte_(big_endian ? 0 : 1) {}

 private:
  size_t produce(std::span<char> bytes) override {
    while (text_.empty()) {
      std::array<char, kBufferBytes> units;
      const size_t count = source_->peek(units.size()).size() / 2 * 2;
      if (count == 0) return 0;
      source_->read({units.data(), count});
      for (size_t index = 0; index < count; index += 2) {
        decoder_.append(text_, static_cast<uint8_t>(units[index + high_byte_]) << 8 |
                                   static_cast<uint8_t>(units[index + 1 - high_byte_]));
      }
    }
    return take_front(text_, bytes);
  }

  std::unique_ptr<ByteStream> source_;
  size_t high_byte_;
  Utf16Decoder decoder_;
  std::string text_;
};

void append_utf8(std::string& text, char32_t character) {
  utf8::unchecked::append(character, std::back_inserter(text));
}

}  // namespace

size_t ByteStream::read(std::span<char> bytes) {
  return peeked_.empty() ? produce(bytes) : take_front(peeked_, bytes);
}

std::string_view ByteStream::peek(size_t count) {
  while (peeked_.size() < count) {
    std::string more(count - peeked_.size(), '\0');
    more.resize(produce(more));
    if (more.empty()) break;
    peeked_ += more;
  }
  return std::string_view(peeked_).substr(0, count);
}

std::unique_ptr<ByteStream> file_stream(const std::string& path, std::function<void(int64_t)> on_read) {
  return std::make_unique<FileStream>(path, std::move(on_read));
}

bool is_gzip(ByteStream& stream) { return stream.peek(2) == "\x1f\x8b"; }

std::unique_ptr<ByteStream> gunzip(std::unique_ptr<ByteStream> stream) {
  return std::make_unique<GzipStream>(std::move(stream));
}

std::unique_ptr<ByteStream> as_utf8(std::unique_ptr<ByteStream> stream) {
  // With no mark, UTF-16 shows by the zero in its first character, which in JSON is ASCII.
  const std::string first(stream->peek(2));
  const bool little_endian = first == "\xff\xfe" || (first.size() == 2 && first[0] != 0 && first[1] == 0);
  const bool big_endian = first == "\xfe\xff" || (first.size() == 2 && first[0] == 0 && first[1] != 0);
  if (little_endian || big_endian) stream = std::make_unique<Utf16Stream>(std::move(stream), big_endian);
  std::array<char, 3> mark{};
  while (stream->peek(mark.size()) == "\xef\xbb\xbf") stream->read(mark);
  return stream;
}

void Utf16Decoder::append(std::string& text, char32_t unit) {
  constexpr char32_t kHighHalf = 0xd800, kLowHalf = 0xdc00, kHalfMask = 0xfc00, kReplacement = 0xfffd;
  const char32_t high = std::exchange(high_half_, 0);
  if ((unit & kHalfMask) == kLowHalf) {
    return append_utf8(text,
                       high != 0 ? 0x10000 + ((high - kHighHalf) << 10) + unit - kLowHalf : kReplacement);
  }
  if (high != 0) append_utf8(text, kReplacement);
  if ((unit & kHalfMask) == kHighHalf) {
    high_half_ = unit;
  } else {
    append_utf8(text, unit);
  }
}

}  // namespace gpuinject::analyze
