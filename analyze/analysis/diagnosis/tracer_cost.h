// What tracing added to a process, from the costs that the tracer measured there.
#pragma once

#include "analyze/analysis/diagnosis/process_analysis.h"

namespace gpuinject::analyze {

struct TracerEffect {
  Edits untraced;               // turns the traced run into the one with no tracer
  Time cost = 0;                // how much shorter that makes the main part
  std::string cheaper_setting;  // of gpuanalyze run, if one would spare a good part of it
};

TracerEffect estimate_tracer_effect(const ProcessAnalysis& analysis);

}  // namespace gpuinject::analyze
