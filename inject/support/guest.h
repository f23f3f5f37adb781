// What it takes to work inside someone else's process without being noticed.
#pragma once

#include <cerrno>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <string_view>

namespace gpuinject::inject {

// Prints one line on stderr, past the program's own buffers. Safe from any thread. Prints nothing if
// descriptor 2 may have become one of the program's data files.
void say(std::string_view message) noexcept;

// Starts a detached thread that takes none of the program's signals. Throws if it cannot.
void start_thread(const char* name, std::function<void()> body);

// The path of libgpuinject.so.
std::string own_path();

// Like 1,234,567.
std::string with_commas(int64_t number);

// For code that the program, the driver or CUPTI calls: no exception leaves it, and errno stays as it was.
template <class Body>
void guarded(Body&& body) noexcept {
  const int saved_errno = errno;
  try {
    body();
  } catch (const std::exception& error) {
    say(error.what());
  }
  errno = saved_errno;
}

}  // namespace gpuinject::inject
