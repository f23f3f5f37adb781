// A hostile machine. The program's own definitions of these functions take the place of the C library's.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>

#include "tests/standin/app.h"
#include "tests/standin/driver.h"

namespace standin {
namespace {

std::atomic<int64_t> free_bytes{INT64_MAX};
std::atomic<int64_t> ns_per_write{0};
std::atomic<bool> disk_stalled{false};
std::atomic<int64_t> file_system_type{0};

void set_disk(const Arguments& arguments) {
  free_bytes = arguments.number("free", INT64_MAX);
  ns_per_write = arguments.number("ns_per_write");
  disk_stalled = arguments.has("stalled");
  file_system_type = arguments.number("type");
}

// As a daemon does. Its own files then get the numbers that were the tracer's.
void close_descriptors_and_open(const Arguments& arguments) {
  constexpr int kDescriptors = 32;
  for (int descriptor = STDERR_FILENO + 1; descriptor < kDescriptors; ++descriptor) {
    const int file = open(arguments.text("file").c_str(), O_RDWR | O_CREAT, 0600);
    if (file == descriptor) continue;
    dup2(file, descriptor);
    close(file);
  }
}

// The file gets the number that was stderr's.
void close_stderr_and_open(const Arguments& arguments) {
  const int flags = arguments.has("cloexec") ? O_CLOEXEC : 0;
  const int file = open(arguments.text("file").c_str(), O_WRONLY | O_CREAT, 0600);
  if (dup3(file, STDERR_FILENO, flags) < 0) fail("cannot replace stderr");
  close(file);
}

void print_peak_memory(const Arguments&) {
  long kilobytes = 0;
  FILE* status = std::fopen("/proc/self/status", "r");
  for (char line[256]; std::fgets(line, sizeof(line), status) != nullptr;)
    std::sscanf(line, "VmHWM: %ld", &kilobytes);
  std::fclose(status);
  std::printf("%ld\n", kilobytes);
}

}  // namespace

Commands machine_commands() {
  return {
      {"disk", set_disk},
      {"close_descriptors", close_descriptors_and_open},
      {"replace_stderr", close_stderr_and_open},
      {"print_peak_kilobytes", print_peak_memory},
  };
}

}  // namespace standin

extern "C" {

ssize_t pwrite64(int descriptor, const void* data, size_t size, off64_t offset) {
  using namespace standin;
  constexpr useconds_t kPause = 10'000;
  while (disk_stalled) usleep(kPause);
  sleep_until(now() + ns_per_write);
  struct stat status {};
  fstat(descriptor, &status);
  const int64_t growth = std::max<int64_t>(offset + static_cast<int64_t>(size) - status.st_size, 0);
  if (growth > free_bytes) {
    errno = ENOSPC;
    return -1;
  }
  free_bytes -= growth;
  return syscall(SYS_pwrite64, descriptor, data, size, offset);
}

int ftruncate(int descriptor, off_t size) noexcept {
  struct stat status {};
  fstat(descriptor, &status);
  if (standin::free_bytes < INT32_MAX) standin::free_bytes += std::max<int64_t>(status.st_size - size, 0);
  return static_cast<int>(syscall(SYS_ftruncate, descriptor, size));
}

int statfs(const char* path, struct statfs* status) noexcept {
  const auto result = static_cast<int>(syscall(SYS_statfs, path, status));
  if (standin::file_system_type != 0) status->f_type = standin::file_system_type;
  return result;
}

// Like a program with a SQLite of its own, whose functions must not capture the tracer's calls.
int sqlite3_open_v2() { standin::fail("the program's sqlite3_open_v2 was called"); }
int sqlite3_step() { standin::fail("the program's sqlite3_step was called"); }
}
