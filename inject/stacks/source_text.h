#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

namespace gpuinject::inject {

// Reads lines of source files, and keeps a few megabytes of them.
class SourceText {
 public:
  // The line without its indentation. It is empty where the file was changed after `built_ns`, since the line
  // with that number may now be another.
  std::string line(const std::string& path, int64_t number, int64_t built_ns);

 private:
  struct File {
    std::string text;
    int64_t modified_ns = 0;
  };

  const File& file(const std::string& path);

  std::unordered_map<std::string, File> files_;
  size_t bytes_ = 0;
};

}  // namespace gpuinject::inject
