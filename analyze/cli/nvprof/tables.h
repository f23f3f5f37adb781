// nvprof's report of one process.
#pragma once

#include "analyze/cli/nvprof/flags.h"
#include "analyze/model/trace.h"

namespace gpuinject::analyze::nvprof {

// `trace` holds that process alone.
void print_tables(const Trace& trace, const Flags& flags, const TextSink& sink);

}  // namespace gpuinject::analyze::nvprof
