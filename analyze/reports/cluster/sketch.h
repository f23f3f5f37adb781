// The distribution of durations in bounded space. Merging is exact, so its order does not matter.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "analyze/base/intervals.h"

namespace gpuinject::analyze {

// Counts in buckets, 64 to each power of two, as in an HDR histogram. Below 128 ns a bucket is one value.
struct Sketch {
  static constexpr int kBucketBits = 6;
  static constexpr int64_t kBuckets = int64_t{64 - kBucketBits} << kBucketBits;
  // How far a quantile can be from the true one, as a share of it.
  static constexpr double kRelativeError = 1.0 / (2 << kBucketBits);

  void add(Time duration);
  void merge(const Sketch& other);
  int64_t timed() const;
  // The smallest duration that `percent` of all do not exceed. Nothing if none was added.
  std::optional<Time> quantile(int percent) const;

  int64_t untimed = 0;  // records that count, but have no duration
  Time total = 0;
  Time min = kForever;
  Time max = 0;
  std::map<int64_t, int64_t> buckets;
};

}  // namespace gpuinject::analyze
