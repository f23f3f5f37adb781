// The series that page/charts.js draws, each of a bounded length.
#pragma once

#include "analyze/diagnosis/diagnosis.h"
#include "analyze/html/script_json.h"

namespace gpuinject::analyze::html {

// Of the main process; null without steps.
Json step_chart(const Trace& trace, const Diagnosis& diagnosis);
Json memory_chart(const Trace& trace);

}  // namespace gpuinject::analyze::html
