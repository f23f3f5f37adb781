// Exact statistics of many durations, and the columns in which reports show them.
#pragma once

#include <vector>

#include "analyze/model/totals.h"
#include "analyze/reports/table_parts.h"

namespace gpuinject::analyze {

// Keeps every duration, nearly always in four bytes.
class Distribution {
 public:
  void add(Time duration) {
    totals_.add(duration);
    if (duration <= UINT32_MAX) return short_.push_back(static_cast<uint32_t>(duration));
    long_.push_back(duration);
  }
  void add_untimed() {
    ++totals_.count;
    ++totals_.untimed;
  }

  const Totals& totals() const { return totals_; }

  // These are empty where nothing was timed. The two that are not const reorder the durations.
  Value mean() const { return totals_.timed() ? Value(totals_.mean()) : Value(); }
  Value min() const { return totals_.timed() ? Value(totals_.min) : Value(); }
  Value max() const { return totals_.timed() ? Value(totals_.max) : Value(); }
  Value deviation() const;  // of a sample, as in Nsight Systems
  Value median();
  Value percentile(size_t percent);  // the shortest that so many do not exceed

 private:
  size_t size() const { return short_.size() + long_.size(); }
  Time nth(size_t position);

  Totals totals_;
  BigVector<uint32_t> short_;
  std::vector<Time> long_;
};

// calls, total_ns, share, mean_ns, median_ns, p99_ns, stddev_ns, max_ns and min_ns, and their values. The
// share is of `whole`.
void add_distribution_columns(std::vector<Column>& columns);
void add_distribution(Row& row, Distribution& durations, Time whole);

}  // namespace gpuinject::analyze
