// Where a graph is recorded node by node in some launches and whole in the others, each whole run gets the
// nodes of the last such launch before it, stretched to its length. The view estimated_kernels does the same.
#pragma once

#include <vector>

#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct GraphLaunch {
  int64_t correlation_id = 0;
  int64_t graph = 0;
  bool is_whole = false;
};

// Before the operations are linked.
void estimate_graph_nodes(Process& process, std::vector<GraphLaunch> launches);

}  // namespace gpuinject::analyze
