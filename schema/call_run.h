// The seven bytes that raw_call_run spends on one call.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuinject::schema {

// The analyzer takes a run of polls for one unbroken wait, so a run must not span other work.
inline constexpr int64_t kLongestPauseBetweenPollsNs = 20'000;

struct PackedCall {
  static constexpr size_t kBytes = 7;
  static constexpr int64_t kLargestStartOffset = 0xffffff;
  static constexpr int64_t kLargestDuration = 0xffff;
  static constexpr int64_t kLargestCorrelationOffset = 0xffff;

  int64_t start_offset_ns = 0;
  int64_t duration_ns = 0;
  int64_t correlation_offset = 0;

  void store(uint8_t* bytes) const {
    const auto word = static_cast<uint64_t>(start_offset_ns | duration_ns << 24 | correlation_offset << 40);
    for (size_t index = 0; index < kBytes; ++index) bytes[index] = static_cast<uint8_t>(word >> (8 * index));
  }

  static PackedCall load(const uint8_t* bytes) {
    int64_t word = 0;
    for (size_t index = 0; index < kBytes; ++index) word |= int64_t{bytes[index]} << (8 * index);
    return {word & kLargestStartOffset, word >> 24 & kLargestDuration, word >> 40};
  }
};

}  // namespace gpuinject::schema
