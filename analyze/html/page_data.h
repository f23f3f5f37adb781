#pragma once

#include "analyze/html/script_json.h"
#include "analyze/trace/trace.h"

namespace gpuinject::analyze::html {

// All that the page shows, in less than 10 MB.
Json page_data(const Trace& trace);

}  // namespace gpuinject::analyze::html
