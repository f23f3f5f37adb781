#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>

namespace gpuinject::analyze {

// What the median of an even number of values is.
enum class Middle : uint8_t { kUpper, kLower, kMean };

// `nth(position)` gives the value that would stand there if all `count` were sorted.
template <class Nth>
auto median_of(size_t count, Nth nth, Middle middle) {
  if (middle == Middle::kLower) return nth((count - 1) / 2);
  const auto upper = nth(count / 2);
  return middle == Middle::kUpper || count % 2 == 1 ? upper : std::midpoint(upper, nth(count / 2 - 1));
}

// Reorders the values.
template <class Values>
auto nth_smallest(Values& values, size_t position) {
  const auto nth = values.begin() + static_cast<ptrdiff_t>(position);
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

// There must be a value.
template <class Values>
auto median(Values values, Middle middle = Middle::kUpper) {
  return median_of(
      values.size(), [&](size_t position) { return nth_smallest(values, position); }, middle);
}

}  // namespace gpuinject::analyze
