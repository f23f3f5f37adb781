// Why the host was outside CUDA, for the summary, the gaps report and the page.
#pragma once

#include "analyze/analysis/run.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze {

struct HostPart {
  WhyName name;
  Time time = 0;
};

// The main process's time outside CUDA within `time`, the longest part first. What no sample or range tells
// is left out. The wait for a core overlaps the other parts and the CUDA calls.
std::vector<HostPart> split_host_time(const Run& run, const IntervalSet& time);
// Whether it says more than that the host was running.
bool is_telling(const std::vector<HostPart>& parts, Time whole);
Table host_split_table(const std::vector<HostPart>& parts, Time whole);

}  // namespace gpuinject::analyze
