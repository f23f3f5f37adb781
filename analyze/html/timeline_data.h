#pragma once

#include "analyze/html/script_json.h"
#include "analyze/html/spans.h"

namespace gpuinject::analyze::html {

// What page/timeline_model.js reads, cut down to `most_bytes`.
Json timeline_data(const Trace& trace, const Timeline& timeline, const Diagnosis& diagnosis,
                   size_t most_bytes);

}  // namespace gpuinject::analyze::html
