#pragma once

#include "analyze/cli/command.h"

namespace gpuinject::analyze {

inline Option per_option() {
  return {.name = "--per",
          .value = "UNIT",
          .help = "Compare steps or whole runs; by default steps, if both runs have the same kind",
          .choices = {"step", "run"}};
}

}  // namespace gpuinject::analyze
