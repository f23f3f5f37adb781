// The series that page/charts.js draws, each of a bounded length.
#pragma once

#include "analyze/analysis/tail/tail.h"
#include "analyze/render/html/script_json.h"

namespace gpuinject::analyze::html {

// Of the main process; null without steps.
Json step_chart(const Run& run);
// The slowest instance of each stretch of time, and the slow ones with their roots; null without instances.
Json latency_chart(const Run& run, const Tail& tail);
Json memory_chart(const Trace& trace);
// The counters and clocks, as tracks under the timeline.
Json hardware_charts(const Trace& trace);

}  // namespace gpuinject::analyze::html
