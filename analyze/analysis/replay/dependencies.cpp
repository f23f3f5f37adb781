#include "analyze/analysis/replay/dependencies.h"

#include <map>

#include "analyze/analysis/timeline/stream_state.h"

namespace gpuinject::analyze {
namespace {

class DependencyFinder {
 public:
  DependencyFinder(const Trace& trace, const Process& process, const Completions& completions)
      : process_(process), completions_(completions), streams_(trace, process) {
    for (const Stream& stream : process.streams) context_of_stream_.push_back(&contexts_[stream.context]);
  }

  Dependency next(Index index) {
    const Operation& operation = process_.operations[index];
    if (operation.call != kNone && process_.calls[operation.call].first_operation == index)
      streams_.advance_to(operation.call);
    while (streams_.queued() < index) streams_.queue_next();
    Dependency dependency{.in_stream = streams_.last_on_stream(operation.stream)};
    consider(dependency, operation, streams_.holding_back(operation.stream), Dependency::Reason::kEvent);
    consider_legacy_stream(dependency, index);

    const Time submitted =
        operation.call == kNone ? -kForever : std::min(process_.calls[operation.call].end, operation.start);
    const Time ready = std::max({submitted, end_of(dependency.in_stream), end_of(dependency.other)});
    if (operation.start - ready > kUnexplainedDelay) {
      const Index before = completions_.last_by(operation.start, index);
      if (end_of(before) > std::max(ready, operation.start - kUnexplainedDelay)) {
        consider(dependency, operation, before, Dependency::Reason::kInferred);
      }
    }
    return dependency;
  }

 private:
  // The last operations of a context on its legacy stream, and on the streams that synchronise with it.
  struct Context {
    Index legacy = kNone;
    Index blocking = kNone;
  };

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

  void consider_legacy_stream(Dependency& dependency, Index index) {
    const Operation& operation = process_.operations[index];
    const schema::StreamKind kind = process_.streams[operation.stream].kind;
    if (kind != schema::StreamKind::kLegacyDefault && kind != schema::StreamKind::kBlocking) return;
    Context& context = *context_of_stream_[operation.stream];
    const bool legacy = kind == schema::StreamKind::kLegacyDefault;
    // A graph's nodes are ordered by its edges, whatever streams they are shown on.
    if (!operation.in_graph)
      consider(dependency, operation, legacy ? context.blocking : context.legacy,
               Dependency::Reason::kLegacyStream);
    Index& own = legacy ? context.legacy : context.blocking;
    own = streams_.later(own, index);
  }

  const Process& process_;
  const Completions& completions_;
  StreamState streams_;
  std::map<int64_t, Context> contexts_;
  std::vector<Context*> context_of_stream_;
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
