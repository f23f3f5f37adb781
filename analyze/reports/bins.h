// The bins of histograms.
#pragma once

#include <cstddef>
#include <vector>

#include "analyze/base/intervals.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

// The least of 1, 2, 5, 10, 20, 50 and so on that is greater than `value`.
int64_t next_round_number(int64_t value);

// At most `most` bins of one round width, which cover `time`.
class TimeBins {
 public:
  TimeBins(Interval time, size_t most);

  size_t size() const { return size_; }
  Time width() const { return width_; }
  Interval operator[](size_t bin) const {
    const Time start = start_ + static_cast<Time>(bin) * width_;
    return {start, start + width_};
  }
  // What lies outside goes to the nearest bin.
  size_t bin_of(Time time) const {
    return std::min(static_cast<size_t>(std::max<Time>(time - start_, 0) / width_), size_ - 1);
  }

 private:
  Time start_;
  Time width_;
  size_t size_;
};

// Adds a last column that draws the integers of the column with this key.
void add_bars(Table& table, std::string_view key);

}  // namespace gpuinject::analyze
