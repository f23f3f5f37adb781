// Follows each node of a CUDA graph from its capture to the executable graphs whose records name it.
//
// Nodes are known by their handles: instantiation gives the nodes of a child graph new ids after it has
// cloned them.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "inject/cupti/library.h"
#include "inject/origins/origin_log.h"

namespace gpuinject::inject {

class GraphNodes {
 public:
  GraphNodes(const Cupti& cupti, OriginLog& log) : cupti_(cupti), log_(log) {}

  void created(CUgraphNode node, OriginPointer origin);
  void cloned(CUgraphNode node, CUgraphNode original);
  // `clones` are the nodes that the instantiation made.
  void instantiated(const std::vector<CUgraphNode>& clones);
  void updated(CUgraphNode executable, CUgraphNode source);
  void destroyed(CUgraphNode node);

 private:
  struct Node {
    OriginPointer origin;
    uint64_t id = 0;  // set in an executable graph
  };

  void record(const Node& node);

  const Cupti& cupti_;
  OriginLog& log_;
  std::mutex mutex_;
  std::unordered_map<CUgraphNode, Node> nodes_;
  int64_t last_destroyed_graph_ = 0;
};

}  // namespace gpuinject::inject
