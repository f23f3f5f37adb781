#include "analyze/launch/signal_witness.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "schema/environment.h"

namespace gpuinject::analyze {
namespace {

constexpr pid_t kNoSender = -1;

// Otherwise a signal for every process of our name, as from pkill, would pass for one to the group.
void take_another_name(size_t command_line_bytes) {
  constexpr const char* kName = "signal-witness";
  prctl(PR_SET_NAME, kName);
  if (command_line_bytes > 0) std::strncpy(program_invocation_name, kName, command_line_bytes - 1);
}

pid_t take_signal(int number) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, number);
  // Slurm and systemd signal the processes of a job one after another.
  const timespec patience{.tv_nsec = 20'000'000};
  siginfo_t signal{};
  return TEMP_FAILURE_RETRY(sigtimedwait(&wanted, &signal, &patience)) == number ? signal.si_pid : kNoSender;
}

[[noreturn]] void answer_questions(int socket) {
  for (int number = 0; TEMP_FAILURE_RETRY(recv(socket, &number, sizeof(number), 0)) > 0;) {
    const pid_t sender = take_signal(number);
    send(socket, &sender, sizeof(sender), MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

SignalWitness::SignalWitness() {
  const size_t command_line_bytes = schema::read_small_file("/proc/self/cmdline").size();
  int ends[2] = {-1, -1};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return;
  socket_.emplace(ends[0]);
  const Descriptor far_end(ends[1]);
  pid_ = fork();
  if (pid_ != 0) return;
  socket_.reset();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  take_another_name(command_line_bytes);
  answer_questions(far_end.number());
}

SignalWitness::~SignalWitness() {
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool SignalWitness::also_received(const siginfo_t& signal) const {
  if (pid_ < 0 || !socket_) return false;
  kill(pid_, SIGCONT);  // it stops with the group, and may not have been continued with us
  pid_t sender = kNoSender;
  return send(socket_->number(), &signal.si_signo, sizeof(signal.si_signo), MSG_NOSIGNAL) > 0 &&
         TEMP_FAILURE_RETRY(recv(socket_->number(), &sender, sizeof(sender), 0)) > 0 &&
         sender == signal.si_pid;
}

}  // namespace gpuinject::analyze
