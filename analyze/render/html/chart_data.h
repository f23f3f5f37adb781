// The series that page/charts.js draws, each of a bounded length.
#pragma once

#include "analyze/analysis/run.h"
#include "analyze/render/html/script_json.h"

namespace gpuinject::analyze::html {

// Of the main process; null without steps.
Json step_chart(const Run& run);
Json memory_chart(const Trace& trace);
// The counters and clocks, as tracks under the timeline.
Json hardware_charts(const Trace& trace);

}  // namespace gpuinject::analyze::html
