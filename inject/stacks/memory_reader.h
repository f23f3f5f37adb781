#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace gpuinject::inject {

enum class Access : uint8_t {
  kDirect,   // for memory that cannot change or go away during the read
  kChecked,  // through the kernel, which reports a bad address instead of raising a signal
};

struct MemoryPiece {
  uintptr_t from;
  void* to;
  size_t bytes;
};

// Copies up to four pieces of this process's memory, and says whether all could be read.
bool read_memory(Access access, std::initializer_list<MemoryPiece> pieces);

}  // namespace gpuinject::inject
