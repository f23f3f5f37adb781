#pragma once

#include "analyze/render/html/script_json.h"

namespace gpuinject::analyze::html {

// The lines and tables that a report shows as text, for page/tables.js, in about `most_bytes`.
Json report_data(const Report& report, size_t most_bytes);

}  // namespace gpuinject::analyze::html
