// Runs a program under the tracer and finds the traces that it wrote.
#pragma once

#include <string>
#include <vector>

#include "analyze/base/text_sink.h"
#include "analyze/launch/child_process.h"

namespace gpuinject::analyze {

struct TracedRun {
  ProgramEnd end;
  // One for each process on this machine that used a GPU, the first first.
  std::vector<std::string> traces;
};

// `settings` are GPUINJECT_* variables, which take precedence over the environment's. Preloading is what lets
// the tracer finish a trace at _exit and exec. `tell` gets the reason if there is no trace.
TracedRun run_traced(const std::vector<std::string>& command, Variables settings, const TextSink& tell,
                     bool preload = true);

}  // namespace gpuinject::analyze
