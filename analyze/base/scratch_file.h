#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gpuinject::analyze {

// Temporary bytes on disk. All scratch files are pieces of one file that has no name, so they take one
// descriptor however many there are, and nothing is left behind however the program ends.
// Any number of threads may read while none writes.
class ScratchFile {
 public:
  ScratchFile();
  ~ScratchFile() { truncate(0); }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  int64_t size() const { return size_; }
  // Returns how many bytes were read: fewer than asked for at the end of the file.
  size_t read(int64_t offset, std::span<char> bytes) const;
  // False if the disk does not take them.
  [[nodiscard]] bool write(int64_t offset, std::span<const char> bytes);
  void truncate(int64_t size);

 private:
  std::vector<int64_t> pieces_;  // where each lies in the shared file
  int64_t size_ = 0;
};

// The cause and the remedy for a write that failed.
std::string scratch_full_message();

}  // namespace gpuinject::analyze
