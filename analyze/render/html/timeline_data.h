#pragma once

#include "analyze/render/html/script_json.h"
#include "analyze/render/html/spans.h"

namespace gpuinject::analyze::html {

// What page/timeline_model.js reads, cut down to `most_bytes`.
Json timeline_data(const Run& run, size_t most_bytes);

}  // namespace gpuinject::analyze::html
