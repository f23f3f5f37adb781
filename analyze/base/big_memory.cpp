#include "analyze/base/big_memory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "analyze/base/error.h"
#include "analyze/base/scratch_folder.h"

namespace gpuinject::analyze {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;
constexpr size_t kSmallestMapping = 4 * kMegabyte;
constexpr auto kTrimInterval = std::chrono::milliseconds(5);

std::atomic<size_t> anonymous_bytes = 0;

// The limit that the user can set is on all resident memory; half of it may be ordinary memory.
size_t memory_limit() {
  static const size_t limit = [] {
    constexpr long kDefaultMegabytes = 2000;
    const char* setting = std::getenv("GPUANALYZE_MEMORY_MB");
    const long megabytes = setting != nullptr ? std::atol(setting) : kDefaultMegabytes;
    if (megabytes <= 0) throw UserError("GPUANALYZE_MEMORY_MB takes a positive number of megabytes");
    return static_cast<size_t>(megabytes) * 1'000'000;
  }();
  return limit;
}

size_t resident_bytes() {
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<size_t>(getpagesize());
}

// Dropping the pages of a shared file mapping loses nothing: they come back from the file when touched.
class SpilledMappings {
 public:
  static SpilledMappings& instance() {
    static auto* mappings = new SpilledMappings;
    return *mappings;
  }

  // Maps `bytes` of `file` in place of the mapping at `old`, if there is one. With no bytes it only unmaps.
  void* replace(void* old, int file, size_t bytes) {
    const std::lock_guard lock(mutex_);
    void* mapped = bytes == 0 ? nullptr : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    if (auto entry = sizes_.extract(old)) munmap(old, entry.mapped());
    if (mapped != nullptr) sizes_[mapped] = bytes;
    return mapped;
  }

 private:
  SpilledMappings() {
    std::thread([this] {
      for (;; std::this_thread::sleep_for(kTrimInterval)) {
        // The rest is for the pages that the workers touch while these are dropped.
        if (resident_bytes() < memory_limit() / 5 * 3) continue;
        const std::lock_guard lock(mutex_);
        for (const auto& [address, bytes] : sizes_) madvise(address, bytes, MADV_DONTNEED);
      }
    }).detach();
  }

  std::mutex mutex_;
  std::map<void*, size_t> sizes_;
};

UserError spill_error(int error) {
  return UserError{
      fmt::format("this trace needs temporary space in {}: {}. Set TMPDIR to a folder with room, or "
                  "raise GPUANALYZE_MEMORY_MB",
                  scratch_folder(), std::strerror(error))};
}

}  // namespace

BigBlock::~BigBlock() {
  if (backing_ == Backing::kHeap) std::free(data_);
  if (backing_ == Backing::kAnonymous) {
    munmap(data_, size_);
    anonymous_bytes -= size_;
  }
  if (backing_ == Backing::kFile) {
    SpilledMappings::instance().replace(data_, file_, 0);
    close(file_);
  }
}

void BigBlock::swap(BigBlock& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(backing_, other.backing_);
  std::swap(file_, other.file_);
}

void BigBlock::grow(size_t bytes) {
  if (bytes <= size_) return;
  if (backing_ == Backing::kHeap && bytes >= kSmallestMapping) return move_to(Backing::kAnonymous, bytes);
  if (backing_ == Backing::kAnonymous && anonymous_bytes + bytes - size_ > memory_limit() / 2) {
    return move_to(Backing::kFile, bytes);
  }
  void* grown = nullptr;
  if (backing_ == Backing::kHeap) {
    grown = std::realloc(data_, bytes);
  } else if (backing_ == Backing::kFile) {
    // Reserving the space now turns a full disk into an error instead of a SIGBUS later.
    if (const int error = posix_fallocate(file_, 0, static_cast<off_t>(bytes))) throw spill_error(error);
    grown = SpilledMappings::instance().replace(data_, file_, bytes);
  } else {
    grown = data_ == nullptr
                ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                : mremap(data_, size_, bytes, MREMAP_MAYMOVE);
    if (grown == MAP_FAILED) throw std::bad_alloc();
    anonymous_bytes += bytes - size_;
  }
  if (grown == nullptr) throw std::bad_alloc();
  // A fault for each small page would take longer than the analysis, above all in a file.
  if (backing_ != Backing::kHeap) madvise(grown, bytes, MADV_HUGEPAGE);
  data_ = grown;
  size_ = bytes;
}

void BigBlock::move_to(Backing backing, size_t bytes) {
  BigBlock moved;
  if (backing == Backing::kFile) moved.file_ = open_nameless_file().release();
  moved.backing_ = backing;
  moved.grow(bytes);
  if (size_ > 0) std::memcpy(moved.data_, data_, size_);
  swap(moved);
}

}  // namespace gpuinject::analyze
