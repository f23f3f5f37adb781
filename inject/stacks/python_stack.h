#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace gpuinject::inject {

struct PythonFrame {
  std::string_view file;
  std::string_view function;
  int line = 0;  // 0 where it is unknown
};

// Python frames, the innermost first, packed into one string so that a stack is cheap to build and to
// compare.
class PythonStack {
 public:
  void add(const PythonFrame& frame) {
    const Header header = {frame.file.size(), frame.function.size(), frame.line};
    bytes_.append(reinterpret_cast<const char*>(&header), sizeof header)
        .append(frame.file)
        .append(frame.function);
  }
  void add(const PythonStack& callers) { bytes_ += callers.bytes_; }
  void clear() { bytes_.clear(); }
  bool empty() const { return bytes_.empty(); }
  const std::string& bytes() const { return bytes_; }

  // These point into the stack.
  std::vector<PythonFrame> frames() const {
    std::vector<PythonFrame> frames;
    for (std::string_view rest = bytes_; !rest.empty();) {
      Header header{};
      std::memcpy(&header, rest.data(), sizeof header);
      rest.remove_prefix(sizeof header);
      frames.push_back({rest.substr(0, header.file), rest.substr(header.file, header.function),
                        static_cast<int>(header.line)});
      rest.remove_prefix(header.file + header.function);
    }
    return frames;
  }

 private:
  struct Header {
    size_t file;
    size_t function;
    int64_t line;
  };

  std::string bytes_;
};

}  // namespace gpuinject::inject
