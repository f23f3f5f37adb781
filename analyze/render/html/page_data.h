#pragma once

#include "analyze/model/trace.h"
#include "analyze/render/html/script_json.h"

namespace gpuinject::analyze::html {

// All that the page shows, in less than 10 MB.
Json page_data(const Trace& trace);

}  // namespace gpuinject::analyze::html
