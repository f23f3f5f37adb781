// A signal does not say whether it was sent to one process or to its whole group. The witness is an idle
// process in our group that nobody has a reason to name, so what reaches it has reached the group.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "analyze/base/descriptor.h"

namespace gpuinject::analyze {

class SignalWitness {
 public:
  // It watches the signals that the caller has blocked. If it cannot be started, it sees none.
  SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  ~SignalWitness();

  // Ask once for each signal that this process takes.
  bool also_received(const siginfo_t& signal) const;

 private:
  pid_t pid_ = -1;
  std::optional<Descriptor> socket_;
};

}  // namespace gpuinject::analyze
