#include "schema/control.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <system_error>

namespace gpuinject::schema {
namespace {

// An abstract address is a zero and then the name.
constexpr socklen_t kNameOffset = offsetof(sockaddr_un, sun_path) + 1;

struct SocketAddress {
  explicit SocketAddress(const std::string& name = {})
      : size(kNameOffset + name.copy(value.sun_path + 1, sizeof(value.sun_path) - 1)) {}
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&value); }

  sockaddr_un value{.sun_family = AF_UNIX};
  socklen_t size;
};

}  // namespace

std::string control_address(int64_t pid, int64_t origin_unix_ns) {
  return fmt::format("gpuinject.{}.{}", pid, origin_unix_ns);
}

ControlSocket::ControlSocket(const std::string& address) {
  // A program that runs with a closed standard stream would take a low number for that stream.
  const int made = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const int moved = made < 0 ? made : fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const SocketAddress own(address);
  const int on = 1;
  struct stat status {};
  const bool works = moved >= 0 && bind(moved, own.get(), own.size) == 0 &&
                     setsockopt(moved, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) == 0 &&
                     fstat(moved, &status) == 0;
  const int error = errno;
  if (made >= 0) ::close(made);
  if (!works && moved >= 0) ::close(moved);
  if (!works) throw std::system_error(error, std::generic_category(), "cannot open a Unix socket");
  descriptor_ = moved;
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

bool ControlSocket::is_ours() const {
  struct stat status {};
  return fstat(descriptor_, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

void ControlSocket::close() {
  if (is_ours()) ::close(descriptor_.exchange(-1));
}

int ControlSocket::send(const std::string& address, const ControlMessage& message) const {
  if (!is_ours()) return EBADF;
  const SocketAddress to(address);
  return sendto(descriptor_, &message, sizeof(message), MSG_NOSIGNAL, to.get(), to.size) < 0 ? errno : 0;
}

std::optional<ControlSocket::Received> ControlSocket::receive() const {
  Received received;
  SocketAddress from;
  iovec data{&received.message, sizeof(received.message)};
  // There is room for the sender's identity only, so the kernel drops any descriptor that is passed along.
  alignas(cmsghdr) char attached[CMSG_SPACE(sizeof(ucred))]{};
  msghdr header{.msg_name = &from.value,
                .msg_namelen = sizeof(from.value),
                .msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = attached,
                .msg_controllen = sizeof(attached)};
  if (!is_ours() || recvmsg(descriptor_, &header, 0) != sizeof(received.message)) return std::nullopt;
  const cmsghdr* identity = CMSG_FIRSTHDR(&header);
  if (identity == nullptr || identity->cmsg_type != SCM_CREDENTIALS || header.msg_namelen <= kNameOffset)
    return std::nullopt;
  ucred sender{};
  std::memcpy(&sender, CMSG_DATA(identity), sizeof(sender));
  received.from_same_user = sender.uid == getuid();
  received.sender.assign(from.value.sun_path + 1, header.msg_namelen - kNameOffset);
  return received;
}

}  // namespace gpuinject::schema
