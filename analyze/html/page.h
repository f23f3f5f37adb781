#pragma once

#include <string>

#include "analyze/trace/trace.h"

namespace gpuinject::analyze::html {

// One HTML document that needs no other file.
std::string render_page(const Trace& trace);

}  // namespace gpuinject::analyze::html
