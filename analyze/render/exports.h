// The renderers of a whole trace.
#pragma once

#include "analyze/base/text_sink.h"
#include "analyze/model/trace.h"

namespace gpuinject::analyze {

// One HTML document that needs no other file.
std::string render_page(const Trace& trace);

// Trace Event JSON. With `merge_polls`, a run of polls is one event.
void render_perfetto(const Trace& trace, bool merge_polls, const TextSink& sink);

// Time by call stack, for flame-graph tools.
enum class FoldedTime : uint8_t { kGpu, kStall, kBoth };
void render_folded(const Trace& trace, FoldedTime time, const TextSink& sink);

}  // namespace gpuinject::analyze
