// Values as the page reads them.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyze/base/json.h"
#include "analyze/reports/report.h"

namespace gpuinject::analyze::html {

// Text has its control characters and invalid bytes written out, is cut to a bounded length, and holds no
// "<", so that it cannot end the script element around it.
Json to_json(const Value& value);

template <class... Values>
Json tuple(const Values&... values) {
  return json_array({to_json(values)...});
}

}  // namespace gpuinject::analyze::html
