#pragma once

#include "analyze/html/script_json.h"
#include "analyze/html/spans.h"

namespace gpuinject::analyze::html {

// What page/timeline_model.js reads, in at most about 6 MB.
Json timeline_data(const Trace& trace, const Timeline& timeline, const Diagnosis& diagnosis);

}  // namespace gpuinject::analyze::html
