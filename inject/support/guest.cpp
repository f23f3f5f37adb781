#include "inject/support/guest.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <system_error>

namespace gpuinject::inject {
namespace {

// Demangling a deeply nested name needs a large stack.
constexpr size_t kStackBytes = size_t{16} << 20;

class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// Writing to a closed pipe must not end the program.
void discard_pending_sigpipe() {
  sigset_t pipe;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  const timespec at_once{};
  sigtimedwait(&pipe, nullptr, &at_once);
}

using FileId = std::pair<dev_t, ino_t>;

constinit std::optional<FileId> first_stderr;

// Neither inheriting a descriptor nor redirecting one leaves this flag on it, but opening a file often does.
bool closes_on_exec(int descriptor) { return (fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0; }

// It runs before the library's other constructors, which may have something to say.
[[gnu::constructor(101)]] void remember_stderr() {
  const int saved_errno = errno;
  struct stat status {};
  if (fileno(stderr) == STDERR_FILENO && fstat(STDERR_FILENO, &status) == 0 && !closes_on_exec(STDERR_FILENO))
    first_stderr = FileId{status.st_dev, status.st_ino};
  errno = saved_errno;
}

// Once a program has closed descriptor 2, its next file or socket gets that number.
bool is_stderr_for_messages() {
  struct stat status {};
  if (fstat(STDERR_FILENO, &status) != 0) return false;
  if (first_stderr == FileId{status.st_dev, status.st_ino}) return true;
  return !closes_on_exec(STDERR_FILENO) && (S_ISFIFO(status.st_mode) || isatty(STDERR_FILENO) != 0);
}

struct ThreadStart {
  const char* name;
  std::function<void()> body;
};

void* run_thread(void* argument) {
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(argument));
  pthread_setname_np(pthread_self(), start->name);
  guarded(start->body);
  return nullptr;
}

}  // namespace

void say(std::string_view message) noexcept {
  if (!is_stderr_for_messages()) return;
  constexpr std::string_view kPrefix = "gpuinject: ";
  std::array<char, PIPE_BUF> line{};  // one write of this size is not mixed with other processes' lines
  message = message.substr(0, line.size() - kPrefix.size() - 1);
  char* end = std::copy(kPrefix.begin(), kPrefix.end(), line.data());
  end = std::replace_copy_if(
      message.begin(), message.end(), end, [](unsigned char character) { return character < ' '; }, ' ');
  *end++ = '\n';
  const SignalsBlocked blocked;
  if (write(STDERR_FILENO, line.data(), end - line.data()) < 0 && errno == EPIPE) discard_pending_sigpipe();
}

void start_thread(const char* name, std::function<void()> body) {
  auto* start = new ThreadStart{name, std::move(body)};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const SignalsBlocked inherited_by_the_thread;
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run_thread, start);
  pthread_attr_destroy(&attributes);
  if (error == 0) return;
  delete start;
  throw std::system_error(error, std::generic_category(), "cannot start a thread, so nothing is traced");
}

std::string own_path() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&own_path), &library) == 0) return {};
  std::error_code ignored;
  return std::filesystem::absolute(library.dli_fname, ignored);
}

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  for (auto place = static_cast<int>(text.size()) - 3; place > 0; place -= 3) text.insert(place, ",");
  return text;
}

}  // namespace gpuinject::inject
