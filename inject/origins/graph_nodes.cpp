#include "inject/origins/graph_nodes.h"

#include <utility>

namespace gpuinject::inject {
namespace {

int64_t graph_of(uint64_t node_id) { return static_cast<int64_t>(node_id >> 32); }

}  // namespace

void GraphNodes::record(const Node& node) {
  log_.add(schema::GraphNode{.graph = graph_of(node.id), .node = static_cast<uint32_t>(node.id)},
           node.origin);
}

void GraphNodes::created(CUgraphNode node, OriginPointer origin) {
  const std::lock_guard lock(mutex_);
  nodes_[node] = {std::move(origin)};
}

void GraphNodes::cloned(CUgraphNode node, CUgraphNode original) {
  const std::lock_guard lock(mutex_);
  if (const auto found = nodes_.find(original); found != nodes_.end()) nodes_[node] = {found->second.origin};
}

void GraphNodes::instantiated(const std::vector<CUgraphNode>& clones) {
  for (CUgraphNode clone : clones) {
    std::unique_lock lock(mutex_);
    if (!nodes_.contains(clone)) continue;
    lock.unlock();
    uint64_t id = 0;
    if (cupti_.get_graph_node_id(clone, &id) != CUPTI_SUCCESS) continue;
    lock.lock();
    Node& node = nodes_[clone];
    if (std::exchange(node.id, id) != id) record(node);
  }
}

void GraphNodes::updated(CUgraphNode executable, CUgraphNode source) {
  const std::lock_guard lock(mutex_);
  const auto to = nodes_.find(executable);
  const auto from = nodes_.find(source);
  if (to == nodes_.end() || from == nodes_.end() || to->second.id == 0) return;
  if (*to->second.origin == *from->second.origin) return;
  to->second.origin = from->second.origin;
  record(to->second);
}

void GraphNodes::destroyed(CUgraphNode node) {
  const std::lock_guard lock(mutex_);
  const auto gone = nodes_.extract(node);
  if (gone.empty() || gone.mapped().id == 0) return;
  const int64_t graph = graph_of(gone.mapped().id);
  if (std::exchange(last_destroyed_graph_, graph) != graph) log_.add(schema::GraphNode{.graph = graph}, {});
}

}  // namespace gpuinject::inject
