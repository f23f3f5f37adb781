// Memory for arrays that grow with the trace. The first gigabyte is ordinary memory. The rest is mapped from
// temporary files and handed back to the kernel as it piles up, so a trace of any size fits in 2 GB.
#pragma once

#include <cstddef>

namespace gpuinject::analyze {

class BigBlock {
 public:
  BigBlock() = default;
  BigBlock(BigBlock&& other) noexcept { swap(other); }
  BigBlock& operator=(BigBlock&& other) noexcept {
    BigBlock(static_cast<BigBlock&&>(other)).swap(*this);
    return *this;
  }
  ~BigBlock();

  // Keeps the contents, and may move them.
  void grow(size_t bytes);
  void* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  enum class Backing : char { kHeap, kAnonymous, kFile };

  void swap(BigBlock& other) noexcept;
  void move_to(Backing backing, size_t bytes);

  void* data_ = nullptr;
  size_t size_ = 0;
  Backing backing_ = Backing::kHeap;
  int file_ = -1;
};

}  // namespace gpuinject::analyze
