#include "analyze/reports/cluster/sketch.h"

#include <algorithm>
#include <bit>

namespace gpuinject::analyze {
namespace {

constexpr int kBits = Sketch::kBucketBits;

int64_t bucket_of(Time duration) {
  const int width = static_cast<int>(std::bit_width(static_cast<uint64_t>(duration)));
  const int shift = std::max(width - kBits - 1, 0);
  return (int64_t{shift} << kBits) + (duration >> shift);
}

Time middle_of(int64_t bucket) {
  const int64_t shift = std::max<int64_t>((bucket >> kBits) - 1, 0);
  return ((bucket - (shift << kBits)) << shift) + (int64_t{1} << shift) / 2;
}

}  // namespace

void Sketch::add(Time duration) {
  duration = std::clamp<Time>(duration, 0, kForever);
  total = capped_sum(total, duration);
  min = std::min(min, duration);
  max = std::max(max, duration);
  ++buckets[bucket_of(duration)];
}

void Sketch::merge(const Sketch& other) {
  untimed = capped_sum(untimed, other.untimed);
  total = capped_sum(total, other.total);
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  for (const auto& [bucket, count] : other.buckets) buckets[bucket] = capped_sum(buckets[bucket], count);
}

int64_t Sketch::timed() const {
  int64_t sum = 0;
  for (const auto& [bucket, count] : buckets) sum = capped_sum(sum, count);
  return sum;
}

std::optional<Time> Sketch::quantile(int percent) const {
  const int64_t all = timed();
  const int64_t wanted = all / 100 * percent + (all % 100 * percent + 99) / 100;
  int64_t seen = 0;
  for (const auto& [bucket, count] : buckets) {
    seen = capped_sum(seen, count);
    if (seen >= wanted) return std::min(std::max(middle_of(bucket), min), max);
  }
  return std::nullopt;
}

}  // namespace gpuinject::analyze
