#include "analyze/launch/child_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "analyze/base/descriptor.h"
#include "analyze/base/error.h"
#include "analyze/launch/signal_witness.h"

namespace gpuinject::analyze {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;
constexpr int kKilledBySignal = 128;

// Blocks the signals that are meant for the program, and SIGCHLD, so that they can be taken in turn.
class HeldSignals {
 public:
  HeldSignals() {
    sigfillset(&held_);
    // Job control stops and continues the whole group, and the shell must see this process stop.
    for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) sigdelset(&held_, number);
    sigprocmask(SIG_BLOCK, &held_, &mask_before_);
    child_handler_before_ = std::signal(SIGCHLD, SIG_DFL);  // while it is ignored, no status is kept
  }
  HeldSignals(const HeldSignals&) = delete;
  ~HeldSignals() {
    const timespec at_once{};
    while (sigtimedwait(&held_, nullptr, &at_once) > 0) {
    }
    restore();
  }

  void restore() const {
    std::signal(SIGCHLD, child_handler_before_);
    sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
  }
  siginfo_t next() const {
    siginfo_t signal{};
    sigwaitinfo(&held_, &signal);
    return signal;
  }

 private:
  sigset_t held_{};
  sigset_t mask_before_{};
  sighandler_t child_handler_before_;
};

[[noreturn]] void become(const std::vector<std::string>& command, const Variables& variables,
                         int error_pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // the one signal that cannot be passed on
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  const int error = errno;
  [[maybe_unused]] const ssize_t written = write(error_pipe, &error, sizeof(error));
  _exit(error == ENOENT ? kNotFound : kCannotRun);
}

void pass_on(const siginfo_t& signal, pid_t child) {
  if (signal.si_code == SI_QUEUE) {
    sigqueue(child, signal.si_signo, signal.si_value);
  } else {
    kill(child, signal.si_signo);
  }
}

// The program stays in our process group, so the terminal and job control treat it as they would without us.
int wait_and_pass_signals_on(pid_t child, const HeldSignals& signals) {
  const SignalWitness witness;  // younger than the program, so it sees nothing that the program has missed
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const siginfo_t signal = signals.next();
    if (signal.si_signo <= 0 || signal.si_signo == SIGCHLD) continue;
    const bool has_it_already = witness.also_received(signal) && getpgid(child) == getpgrp();
    if (!has_it_already && signal.si_pid != child) pass_on(signal, child);
  }
  return status;
}

}  // namespace

ProgramEnd run_program(const std::vector<std::string>& command, const Variables& variables) {
  const HeldSignals signals;
  int ends[2] = {-1, -1};
  const pid_t child = pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
  const Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  if (child < 0) throw UserError(fmt::format("cannot start a process: {}", std::strerror(errno)));
  if (child == 0) {
    signals.restore();
    become(command, variables, writing.number());
  }
  const int status = wait_and_pass_signals_on(child, signals);
  if (WIFSIGNALED(status))
    return {.exit_status = kKilledBySignal + WTERMSIG(status), .signal = WTERMSIG(status)};
  int error = 0;
  const bool started = read(reading.number(), &error, sizeof(error)) <= 0;
  return {
      .why_not_started = started ? "" : fmt::format("cannot run '{}': {}", command[0], std::strerror(error)),
      .exit_status = WEXITSTATUS(status)};
}

int end_like(const ProgramEnd& end) {
  if (end.signal == 0) return end.exit_status;
  std::fflush(nullptr);
  const rlimit no_core{};  // ours would overwrite the program's
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(end.signal, SIG_DFL);
  std::raise(end.signal);
  return end.exit_status;
}

}  // namespace gpuinject::analyze
