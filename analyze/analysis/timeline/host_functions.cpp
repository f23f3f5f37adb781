#include "analyze/analysis/timeline/host_functions.h"

#include <map>

#include "analyze/analysis/thresholds.h"

namespace gpuinject::analyze {
namespace {

// A function is taken to be on the stream of its thread's latest work, which is what it is there to follow.
class HostFunctionFinder {
 public:
  HostFunctionFinder(const Trace& trace, const Process& process)
      : trace_(trace), process_(process), latest_(process.threads.size(), kNone) {}

  BigVector<HostFunction> find() {
    for (Index index = 0; index < process_.calls.size(); ++index) {
      const Call& call = process_.calls[index];
      const CallName& name = trace_.name_of(process_, call);
      if (name.kind == CallKind::kGraphBuild) follow_capture(name.name, index);
      if (name.kind == CallKind::kHostFunction) queue(index);
      if (name.synchronizes()) end_at_wait(call);
      for (const Operation& operation : process_.operations_of(call)) end_at_work(call, operation);
    }
    return std::move(found_);
  }

 private:
  void follow_capture(std::string_view name, Index call) {
    if (name.ends_with("AddHostNode")) host_node_call_ = call;
    if (name.find("Capture") != std::string_view::npos)
      capturing_ = name.find("BeginCapture") != std::string_view::npos;
  }

  void queue(Index call) {
    const Index work = latest_[process_.thread_of(process_.calls[call])];
    if (capturing_) host_node_call_ = call;
    if (capturing_ || work == kNone) return;
    const Operation& before = process_.operations[work];
    pending_.try_emplace(before.stream, HostFunction{.start = std::max(before.end, process_.calls[call].end),
                                                     .stream = before.stream,
                                                     .call = call});
  }

  void add(HostFunction function, Time could_go_on, Time went_on) {
    function.end = went_on;
    if (went_on - std::max(function.start, could_go_on) >= kShortestHostFunction) found_.push_back(function);
  }

  void end_at_wait(const Call& wait) {
    std::erase_if(pending_, [&](const auto& entry) {
      const bool was_awaited = wait.end - std::max(wait.start, entry.second.start) > kWakeUpAllowance;
      if (was_awaited) add(entry.second, wait.start, wait.end);
      return was_awaited;
    });
  }

  void end_at_work(const Call& call, const Operation& operation) {
    const Time submitted = std::min(call.end, operation.start);
    const auto index = static_cast<Index>(&operation - process_.operations.begin());
    if (const auto entry = pending_.extract(operation.stream))
      add(entry.mapped(), submitted, operation.start);
    // A graph's nodes follow each other closely, unless a host node stands between them.
    if (host_node_call_ != kNone && index != call.first_operation)
      add({.start = graph_busy_until_, .stream = operation.stream, .call = host_node_call_}, submitted,
          operation.start);
    graph_busy_until_ =
        std::max(index == call.first_operation ? -kForever : graph_busy_until_, operation.end);
    latest_[process_.thread_of(call)] = index;
  }

  const Trace& trace_;
  const Process& process_;
  std::vector<Index> latest_;              // the latest operation of each thread
  std::map<Index, HostFunction> pending_;  // by stream
  bool capturing_ = false;
  Index host_node_call_ = kNone;
  Time graph_busy_until_ = 0;
  BigVector<HostFunction> found_;
};

}  // namespace

BigVector<HostFunction> find_host_functions(const Trace& trace, const Process& process) {
  const auto makes_one = [&](const Site& site) {
    return site.kind == CallKind::kHostFunction || trace.call_names[site.name].name.ends_with("AddHostNode");
  };
  BigVector<HostFunction> functions = process.host_functions;
  if (functions.empty() && std::ranges::any_of(process.sites, makes_one))
    functions = HostFunctionFinder(trace, process).find();
  std::ranges::stable_sort(functions, {}, &HostFunction::start);
  return functions;
}

}  // namespace gpuinject::analyze
