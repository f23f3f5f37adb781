#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>

namespace gpuinject::inject {

// A regular file, read in pieces. Anything else, such as a pipe that would block, counts as not open.
class InputFile {
 public:
  explicit InputFile(const std::string& path) {
    if (stat(path.c_str(), &status_) != 0 || !S_ISREG(status_.st_mode)) return;
    descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (is_open()) fstat(descriptor_, &status_);
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() {
    if (is_open()) close(descriptor_);
  }

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  uint64_t size() const { return is_open() ? status_.st_size : 0; }
  uint64_t inode() const { return status_.st_ino; }
  bool is_ours() const { return status_.st_uid == geteuid(); }
  int64_t modified_ns() const { return status_.st_mtim.tv_sec * 1'000'000'000 + status_.st_mtim.tv_nsec; }

  // Fewer bytes at the end of the file.
  std::string read(uint64_t offset, uint64_t bytes) const {
    std::string text(offset < size() ? std::min(bytes, size() - offset) : 0, '\0');
    text.resize(
        std::max<ssize_t>(pread(descriptor_, text.data(), text.size(), static_cast<off_t>(offset)), 0));
    return text;
  }

  std::string read_text(uint64_t offset) const {
    constexpr size_t kLongestText = 4096;
    std::string text = read(offset, kLongestText);
    text.resize(std::strlen(text.c_str()));
    return text;
  }

  // Zeroes where the file ends too soon.
  template <class Record>
  Record read_as(uint64_t offset) const {
    Record record{};
    if (pread(descriptor_, &record, sizeof record, static_cast<off_t>(offset)) != sizeof record) return {};
    return record;
  }

 private:
  int descriptor_ = -1;
  struct stat status_ {};
};

}  // namespace gpuinject::inject
