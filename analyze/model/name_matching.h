// Finds the kernels and ranges that the user names.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "analyze/base/error.h"
#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// For each of Trace::operation_names, whether its full or short name matches. A bad pattern is `option`'s
// error.
std::vector<bool> operations_matching(const Trace& trace, std::string_view option,
                                      const std::string& pattern);

// For each of Trace::range_names, whether it is NAME or DOMAIN:NAME. If none is, a * in it stands for any
// text. Empty if none fits.
std::vector<bool> ranges_named(const Trace& trace, std::string_view wanted);
UserError no_such_range(const Trace& trace, std::string_view wanted);

// The first few, for a message.
std::string some_of(const std::set<std::string>& choices);

// "step 12" and "ProfilerStep#12" are occurrences of one range.
std::string without_counter(const std::string& name);

}  // namespace gpuinject::analyze
