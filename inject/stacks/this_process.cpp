#include "inject/stacks/this_process.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <sstream>

namespace gpuinject::inject {
namespace {

// A stream would leave its descriptor open across an exec in another thread.
std::string read_proc(const char* path) {
  std::string text;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  std::array<char, 16384> block{};
  for (ssize_t count = 0; (count = read(file, block.data(), block.size())) > 0;)
    text.append(block.data(), count);
  close(file);
  return text;
}

int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

std::vector<MappedFile> mapped_files() {
  std::vector<MappedFile> files;
  std::istringstream maps(read_proc("/proc/self/maps"));
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    MappedFile file;
    char dash = 0;
    std::string skipped;
    fields >> std::hex >> file.start >> dash >> file.end >> skipped >> skipped >> skipped >> std::dec >>
        file.inode;
    if (std::getline(fields >> std::ws, file.path) && file.inode != 0) files.push_back(std::move(file));
  }
  return files;
}

int64_t process_start_ns() {
  constexpr int kFieldsAfterName = 19;
  const std::string status = read_proc("/proc/self/stat");
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < kFieldsAfterName; ++field) fields >> skipped;
  int64_t ticks = 0;
  fields >> ticks;
  const int64_t boot_ns = read_clock_ns(CLOCK_REALTIME) - read_clock_ns(CLOCK_BOOTTIME);
  return boot_ns + ticks * (1'000'000'000 / sysconf(_SC_CLK_TCK));
}

}  // namespace gpuinject::inject
