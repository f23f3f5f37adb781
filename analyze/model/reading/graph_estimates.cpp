#include "analyze/model/reading/graph_estimates.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace gpuinject::analyze {
namespace {

struct Sample {
  std::vector<Index> nodes;
  Interval time{kForever, -kForever};
};

}  // namespace

void estimate_graph_nodes(Process& process, std::vector<GraphLaunch> launches) {
  std::ranges::sort(launches, {}, &GraphLaunch::correlation_id);
  std::unordered_map<int64_t, int64_t> last_sample_of_graph;
  std::unordered_map<int64_t, Sample> samples;
  std::unordered_map<int64_t, const Sample*> sample_of_run;
  for (const GraphLaunch& launch : launches) {
    if (!launch.is_whole) {
      last_sample_of_graph[launch.graph] = launch.correlation_id;
    } else if (const auto last = last_sample_of_graph.find(launch.graph);
               last != last_sample_of_graph.end()) {
      sample_of_run[launch.correlation_id] = &samples[last->second];
    } else if (process.samples_graphs) {
      ++process.graph_runs_without_sample;
    }
  }
  if (samples.empty()) return;

  const BigVector<Operation> recorded = std::exchange(process.operations, {});
  for (Index index = 0; index < recorded.size(); ++index) {
    const Operation& node = recorded[index];
    const auto found = samples.find(node.correlation_id);
    if (found == samples.end() || node.kind == OperationKind::kGraph) continue;
    Sample& sample = found->second;
    sample.nodes.push_back(index);
    sample.time = {std::min(sample.time.start, node.start), std::max(sample.time.end, node.end)};
  }
  for (const Operation& run : recorded) {
    const auto found =
        run.kind == OperationKind::kGraph ? sample_of_run.find(run.correlation_id) : sample_of_run.end();
    if (found == sample_of_run.end() || found->second->nodes.empty()) {
      process.operations.push_back(run);
      continue;
    }
    const Sample& sample = *found->second;
    const double stretch =
        static_cast<double>(run.duration()) / static_cast<double>(std::max<Time>(sample.time.length(), 1));
    const auto moved = [&](Time time) {
      return run.start + static_cast<Time>(static_cast<double>(time - sample.time.start) * stretch);
    };
    for (const Index index : sample.nodes) {
      Operation node = recorded[index];
      node.start = node.issued = moved(node.start);
      node.end = moved(node.end);
      node.correlation_id = run.correlation_id;
      // The same graph may be launched into another stream each time.
      if (node.stream == recorded[sample.nodes.front()].stream) node.stream = run.stream;
      node.is_estimated = true;
      process.operations.push_back(node);
      ++process.estimated_operations;
    }
  }
}

}  // namespace gpuinject::analyze
