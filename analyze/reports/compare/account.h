// A comparison in words.
#pragma once

#include <string>
#include <vector>

#include "analyze/reports/compare/comparison.h"

namespace gpuinject::analyze {

// Whether anything differs beyond the noise: a time, a count of GPU work, a launch configuration or a
// finding.
bool differs(const Comparison& comparison);

// "Faster by 47%: 4.33 ms → 2.31 ms a step."
std::string headline(const Comparison& comparison);
// " In all, 3.09 s → 708 ms with 128 → 32 steps.", or nothing where the steps tell the same.
std::string describe_total(const Comparison& comparison);
// What was compared, and what was left out.
std::string describe_basis(const Comparison& comparison);
// Why the time changed, the main reason first.
std::vector<std::string> reasons(const Comparison& comparison);

// "+1.20 ms"
std::string format_difference(double nanoseconds);

}  // namespace gpuinject::analyze
