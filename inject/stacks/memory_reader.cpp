#include "inject/stacks/memory_reader.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace gpuinject::inject {
namespace {

constexpr size_t kMostPieces = 4;

// For containers that forbid process_vm_readv.
bool read_through_proc(const MemoryPiece& piece) {
  static const int file = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  return pread(file, piece.to, piece.bytes, static_cast<off_t>(piece.from)) ==
         static_cast<ssize_t>(piece.bytes);
}

bool read_checked(std::initializer_list<MemoryPiece> pieces) {
  static const pid_t process = getpid();  // a forked child reads nothing
  std::array<iovec, kMostPieces> from{};
  std::array<iovec, kMostPieces> to{};
  size_t count = 0;
  size_t bytes = 0;
  for (const MemoryPiece& piece : pieces) {
    from.at(count) = {reinterpret_cast<void*>(piece.from), piece.bytes};
    to.at(count++) = {piece.to, piece.bytes};
    bytes += piece.bytes;
  }
  const ssize_t copied = process_vm_readv(process, to.data(), count, from.data(), count, 0);
  if (copied < 0 && (errno == EPERM || errno == ENOSYS)) {
    return std::all_of(pieces.begin(), pieces.end(), read_through_proc);
  }
  return copied == static_cast<ssize_t>(bytes);
}

}  // namespace

bool read_memory(Access access, std::initializer_list<MemoryPiece> pieces) {
  if (access == Access::kChecked) return read_checked(pieces);
  for (const MemoryPiece& piece : pieces) {
    if (piece.from == 0) return false;
    std::memcpy(piece.to, reinterpret_cast<const void*>(piece.from), piece.bytes);
  }
  return true;
}

}  // namespace gpuinject::inject
