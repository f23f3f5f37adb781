// Counts and times of the selected records, by name.
#pragma once

#include <vector>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct Totals {
  Index name = 0;
  int64_t count = 0;    // all records
  int64_t untimed = 0;  // those of them that are unfinished or have no times
  Time total = 0;
  Time min = kForever;
  Time max = 0;

  void add(Time duration) {
    ++count;
    total += duration;
    min = std::min(min, duration);
    max = std::max(max, duration);
  }
  bool timed() const { return count > untimed; }
  Time mean() const { return timed() ? (total + (count - untimed) / 2) / (count - untimed) : 0; }
};

// The longest in total first; names that do not occur are left out. With `within`, only what the host
// began there counts.
std::vector<Totals> operation_totals(
    const Trace& trace, const IntervalSet* within = nullptr);  // `name` is in Trace::operation_names
std::vector<Totals> call_totals(const Trace& trace,
                                const IntervalSet* within = nullptr);  // `name` is in Trace::call_names

}  // namespace gpuinject::analyze
