// How `gpuanalyze control` talks to a traced process: one datagram each way, between Unix sockets in the
// abstract namespace. These leave no file behind, and cannot be reached over a network.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

namespace gpuinject::schema {

struct ControlMessage {
  enum class Order : int32_t { kStatus, kStart, kStop, kStore };
  // kWaiting: it has been started, but another setting, such as --sample, keeps the capture closed.
  enum class State : int32_t { kRecording, kWaiting, kDormant, kNoCupti, kRefused };

  Order order{};
  State state{};            // in an answer, as are `captures`
  int64_t captures = 0;     // how many have opened
  int64_t duration_ns = 0;  // until it stops by itself; 0 for never
  int64_t deadline_ns = 0;  // on CLOCK_MONOTONIC: a process that was suspended must not obey an old order
};

// The address of the process whose trace has this origin.
std::string control_address(int64_t pid, int64_t origin_unix_ns);

// It never blocks.
class ControlSocket {
 public:
  struct Received {
    ControlMessage message;
    std::string sender;
    bool from_same_user = false;
  };

  // Throws std::system_error.
  explicit ControlSocket(const std::string& address);
  ControlSocket(const ControlSocket&) = delete;
  ~ControlSocket() { close(); }

  // Gives 0 or an errno, which is ECONNREFUSED where nobody has that address.
  int send(const std::string& address, const ControlMessage& message) const;
  // Nothing if no message waits, or if the next one is not of ours.
  std::optional<Received> receive() const;
  // Safe in the child of a fork.
  void close();

 private:
  // A traced program may close the descriptor, and get its number for a socket of its own.
  bool is_ours() const;

  std::atomic<int> descriptor_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace gpuinject::schema
