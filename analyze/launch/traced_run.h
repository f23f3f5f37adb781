// Runs a program under the tracer and finds the traces that it wrote.
#pragma once

#include <string>
#include <vector>

#include "analyze/launch/child_process.h"

namespace gpuinject::analyze {

struct TracedRun {
  ProgramEnd end;
  // One for each process on this machine that used a GPU, the first first. If a program ran and there is
  // none, the user has been told why.
  std::vector<std::string> traces;
};

// `settings` are GPUINJECT_* variables, which take precedence over the environment's. Preloading is what lets
// the tracer finish a trace at _exit and exec.
TracedRun run_traced(const std::vector<std::string>& command, Variables settings, bool preload = true);

}  // namespace gpuinject::analyze
