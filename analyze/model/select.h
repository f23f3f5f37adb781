// The last step of loading: apply the filters.
#pragma once

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct RangeChoice {
  std::vector<bool> names;  // as in Trace::range_names
  size_t occurrence = 0;    // from 1; 0 takes all
};

// What the filter's --range means. Throws a UserError if it names no range.
RangeChoice choose_range(const Trace& trace);

// Removes the operations on other devices, before they are linked.
void keep_device(Process& process, int64_t device);

// Sets the windows and the `selected` flags from trace.filter. Throws a UserError if it matches nothing.
void apply_filter(Trace& trace);

}  // namespace gpuinject::analyze
