// What /proc says about this process.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpuinject::inject {

struct MappedFile {
  uintptr_t start = 0;
  uintptr_t end = 0;
  uint64_t inode = 0;
  std::string path;
};

std::vector<MappedFile> mapped_files();

// When the process started, on the clock of file times. It is accurate to kStartTimeErrorNs.
int64_t process_start_ns();
inline constexpr int64_t kStartTimeErrorNs = 20'000'000;

}  // namespace gpuinject::inject
