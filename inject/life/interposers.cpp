// The ways to end a process that skip exit handlers. The program reaches these only where the library is
// preloaded. They may run in a signal handler or in the child of vfork.
#include <alloca.h>
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>

#include "inject/session.h"

namespace {

using gpuinject::inject::Ending;
using gpuinject::inject::Session;
using Arguments = char* const*;

// dlsym is not safe where these run, so it is called at load time. A library that is initialised before this
// one can still get here first.
template <class Function>
class Next {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}
  Function* get() {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name_));
    return function_;
  }

 private:
  const char* name_;
  Function* function_ = nullptr;
};

constinit Next<void(int)> next_exit("_exit");
constinit Next<int(const char*, Arguments, Arguments)> next_execve("execve");
constinit Next<int(const char*, Arguments, Arguments)> next_execvpe("execvpe");
constinit Next<int(int, Arguments, Arguments)> next_fexecve("fexecve");

[[gnu::constructor]] void find_next_functions() {
  next_exit.get();
  next_execve.get();
  next_execvpe.get();
  next_fexecve.get();
}

template <class Exec>
int finish_trace_and(Exec exec) {
  Ending* ending = Session::ending();
  if (ending == nullptr) return exec();
  ending->request(Ending::kExec);
  const int result = exec();
  ending->withdraw();
  return result;
}

int exec_path(const char* path, Arguments arguments, Arguments environment) {
  const auto exec = [&] { return next_execve.get()(path, arguments, environment); };
  // A program that searches PATH by itself fails many times before it succeeds.
  return Session::ending() == nullptr || access(path, X_OK) != 0 ? exec() : finish_trace_and(exec);
}

int exec_from_path(const char* file, Arguments arguments, Arguments environment) {
  return finish_trace_and([&] { return next_execvpe.get()(file, arguments, environment); });
}

int exec_list(decltype(&exec_path) exec, const char* file, const char* first, va_list rest,
              bool has_environment) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  for (const char* argument = first; argument != nullptr; argument = va_arg(counting, const char*)) ++count;
  va_end(counting);
  auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t index = 1; index < count; ++index) arguments[index] = va_arg(rest, char*);
  return exec(file, arguments, has_environment ? va_arg(rest, Arguments) : environ);
}

[[noreturn]] void finish_trace_and_exit(int status) {
  if (Ending* ending = Session::ending()) ending->request("_exit", status);
  if (auto* exit = next_exit.get()) exit(status);
  for (;;) syscall(SYS_exit_group, status);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void _exit(int status) { finish_trace_and_exit(status); }
void _Exit(int status) noexcept { finish_trace_and_exit(status); }

int execve(const char* path, Arguments arguments, Arguments environment) noexcept {
  return exec_path(path, arguments, environment);
}
int execv(const char* path, Arguments arguments) noexcept { return exec_path(path, arguments, environ); }
int execvpe(const char* file, Arguments arguments, Arguments environment) noexcept {
  return exec_from_path(file, arguments, environment);
}
int execvp(const char* file, Arguments arguments) noexcept {
  return exec_from_path(file, arguments, environ);
}
int fexecve(int file, Arguments arguments, Arguments environment) noexcept {
  return finish_trace_and([&] { return next_fexecve.get()(file, arguments, environment); });
}

#define GPUINJECT_EXEC_LIST(name, exec, has_environment)                    \
  int name(const char* file, const char* first, ...) noexcept {             \
    va_list rest;                                                           \
    va_start(rest, first);                                                  \
    const int result = exec_list(exec, file, first, rest, has_environment); \
    va_end(rest);                                                           \
    return result;                                                          \
  }
GPUINJECT_EXEC_LIST(execl, exec_path, false)
GPUINJECT_EXEC_LIST(execle, exec_path, true)
GPUINJECT_EXEC_LIST(execlp, exec_from_path, false)
}
#pragma GCC visibility pop
