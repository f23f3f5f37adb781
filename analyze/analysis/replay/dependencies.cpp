#include "analyze/analysis/replay/dependencies.h"

#include <map>

#include "analyze/analysis/timeline/stream_state.h"

namespace gpuinject::analyze {
namespace {

class DependencyFinder {
 public:
  DependencyFinder(const Trace& trace, const Process& process, const Completions& completions)
      : trace_(trace),
        process_(process),
        completions_(completions),
        streams_(trace, process),
        engines_(trace.gpus.size(), {kNone, kNone}) {}

  Dependency next(Index index) {
    const Operation& operation = process_.operations[index];
    if (operation.call != kNone && process_.calls[operation.call].first_operation == index)
      streams_.advance_to(operation.call);
    while (streams_.queued() < index) streams_.queue_next();
    Dependency dependency{.in_stream = streams_.last_on_stream(operation.stream),
                          .share_of_gpu = static_cast<float>(trace_.share_of_gpu(process_, operation))};
    consider(dependency, operation, streams_.holding_back(operation.stream), Dependency::Reason::kEvent);
    // A graph's nodes are ordered by its edges, whatever streams they are shown on.
    if (!operation.in_graph)
      consider(dependency, operation, streams_.holding_back_implicitly(operation.stream),
               Dependency::Reason::kLegacyStream);
    if (operation.crosses_bus() && operation.bytes > kSmallCopyBytes) {
      const Index previous = std::exchange(
          engines_[process_.streams[operation.stream].gpu][operation.copies_to_host() ? 1 : 0], index);
      if (end_of(previous) <= operation.start + kClockTolerance) dependency.on_engine = previous;
    }

    const Time submitted =
        operation.call == kNone ? -kForever : std::min(process_.calls[operation.call].end, operation.start);
    const Time ready = std::max(
        {submitted, end_of(dependency.in_stream), end_of(dependency.other), end_of(dependency.on_engine)});
    if (operation.start - ready > kUnexplainedDelay) {
      const Index before = completions_.last_by(operation.start, index);
      if (end_of(before) > std::max(ready, operation.start - kUnexplainedDelay)) {
        consider(dependency, operation, before, Dependency::Reason::kInferred);
      }
    }
    return dependency;
  }

 private:
  Time end_of(Index operation) const {
    return operation == kNone ? -kForever : process_.operations[operation].end;
  }

  // A rule that the measured times contradict did not apply.
  void consider(Dependency& dependency, const Operation& operation, Index other,
                Dependency::Reason reason) const {
    if (end_of(other) <= end_of(dependency.other) || end_of(other) > operation.start + kClockTolerance)
      return;
    dependency.other = other;
    dependency.reason = reason;
  }

  const Trace& trace_;
  const Process& process_;
  const Completions& completions_;
  StreamState streams_;
  std::vector<std::array<Index, 2>> engines_;  // of each GPU, the last large copy each way
};

}  // namespace

BigVector<Dependency> find_dependencies(const Trace& trace, const Process& process,
                                        const Completions& completions) {
  DependencyFinder finder(trace, process, completions);
  BigVector<Dependency> dependencies;
  dependencies.reserve(process.operations.size());
  for (Index index = 0; index < process.operations.size(); ++index)
    dependencies.push_back(finder.next(index));
  return dependencies;
}

}  // namespace gpuinject::analyze
