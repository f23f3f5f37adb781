#include "analyze/reports/distribution.h"

#include <cmath>

#include "analyze/base/statistics.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {

Time Distribution::nth(size_t position) {
  return position < short_.size() ? nth_smallest(short_, position)
                                  : nth_smallest(long_, position - short_.size());
}

Value Distribution::median() {
  if (size() == 0) return {};
  return median_of(
      size(), [this](size_t position) { return nth(position); }, Middle::kMean);
}

Value Distribution::percentile(size_t percent) {
  return size() == 0 ? Value() : Value(nth((size() * percent + 99) / 100 - 1));
}

Value Distribution::deviation() const {
  if (size() < 2) return size() == 0 ? Value() : Value(0);
  const double mean = static_cast<double>(totals_.total) / static_cast<double>(size());
  double squares = 0;
  const auto add_square = [&](double duration) { squares += (duration - mean) * (duration - mean); };
  for (const uint32_t duration : short_) add_square(duration);
  for (const Time duration : long_) add_square(static_cast<double>(duration));
  return std::llround(std::sqrt(squares / static_cast<double>(size() - 1)));
}

void add_distribution_columns(std::vector<Column>& columns) {
  append(columns, {{"calls", "calls", Unit::kCount},
                   {"total_ns", "total", Unit::kNanoseconds},
                   {"share", "share", Unit::kShare},
                   {"mean_ns", "mean", Unit::kNanoseconds},
                   {"median_ns", "median", Unit::kNanoseconds},
                   {"p99_ns", "p99", Unit::kNanoseconds, true},
                   {"stddev_ns", "std dev", Unit::kNanoseconds, true},
                   {"max_ns", "max", Unit::kNanoseconds, true},
                   {"min_ns", "min", Unit::kNanoseconds, true}});
}

void add_distribution(Row& row, Distribution& durations, Time whole) {
  const Totals& totals = durations.totals();
  append(row,
         {totals.count, totals.total, share_of(totals.total, whole), durations.mean(), durations.median(),
          durations.percentile(99), durations.deviation(), durations.max(), durations.min()});
}

}  // namespace gpuinject::analyze
