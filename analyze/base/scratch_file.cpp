#include "analyze/base/scratch_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "analyze/base/scratch_folder.h"

namespace gpuinject::analyze {
namespace {

constexpr int64_t kPieceBytes = int64_t{1} << 20;

int shared_file() {
  static const Descriptor file = open_nameless_file();
  return file.number();
}

int64_t new_piece() {
  static std::atomic<int64_t> end = 0;
  return end.fetch_add(kPieceBytes);
}

size_t rest_of_piece(int64_t offset) { return static_cast<size_t>(kPieceBytes - offset % kPieceBytes); }

}  // namespace

ScratchFile::ScratchFile() { shared_file(); }

size_t ScratchFile::read(int64_t offset, std::span<char> bytes) const {
  size_t done = 0;
  while (done < bytes.size() && offset < size_) {
    const size_t wanted =
        std::min({bytes.size() - done, rest_of_piece(offset), static_cast<size_t>(size_ - offset)});
    const ssize_t count =
        pread(shared_file(), &bytes[done], wanted, pieces_[offset / kPieceBytes] + offset % kPieceBytes);
    if (count <= 0) break;
    done += count;
    offset += count;
  }
  return done;
}

bool ScratchFile::write(int64_t offset, std::span<const char> bytes) {
  while (!bytes.empty()) {
    const auto piece = static_cast<size_t>(offset / kPieceBytes);
    while (pieces_.size() <= piece) pieces_.push_back(new_piece());
    const ssize_t count = pwrite(shared_file(), bytes.data(), std::min(bytes.size(), rest_of_piece(offset)),
                                 pieces_[piece] + offset % kPieceBytes);
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
    offset += count;
    size_ = std::max(size_, offset);
  }
  return true;
}

void ScratchFile::truncate(int64_t size) {
  size_ = std::min(size_, size);
  while (static_cast<int64_t>(pieces_.size()) * kPieceBytes >= size_ + kPieceBytes) {
    // Where holes are not supported, the space comes back when the program ends.
    fallocate(shared_file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, pieces_.back(), kPieceBytes);
    pieces_.pop_back();
  }
}

std::string scratch_full_message() {
  return fmt::format("there is no room for a temporary file in {}. Set TMPDIR to a folder with more space.",
                     scratch_folder());
}

}  // namespace gpuinject::analyze
