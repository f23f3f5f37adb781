#include "analyze/analysis/tail/instances.h"

#include <map>

#include "analyze/model/select.h"

namespace gpuinject::analyze {
namespace {

BigVector<Step> occurrences(const Process& process, const std::vector<bool>& names) {
  BigVector<Step> found;
  for (Index thread = 0; thread < process.threads.size(); ++thread) {
    for (const Range& range : process.threads[thread].ranges) {
      if (names[range.name] && process.selection.contains(range.start))
        found.push_back({range.interval(), range.interval(), thread, range.name});
    }
  }
  return found;
}

// An instance keeps to its thread only if it launches there, among others that do so on theirs. Else its work
// may be a helper's, as that of a backward pass is, or that of a worker to which a handler passes it on.
void settle_threads(const Process& process, bool are_requests, BigVector<Step>& instances) {
  std::map<Index, BigVector<Time>> launches;
  for (const Step& instance : instances) launches.try_emplace(instance.thread);
  if (launches.size() > 1 || are_requests) {
    for (const Call& call : process.calls) {
      const auto own = launches.find(process.thread_of(call));
      if (call.first_operation != kNone && own != launches.end()) own->second.push_back(call.start);
    }
  }
  for (Step& instance : instances) {
    const BigVector<Time>& times = launches[instance.thread];
    const Time* first = std::ranges::lower_bound(times, instance.host.start);
    if (first == times.end() || *first >= instance.host.end) instance.thread = kNone;
  }
}

}  // namespace

std::string_view InstanceSet::noun() const {
  return kind == InstanceKind::kRequest ? "request" : kind == InstanceKind::kStep ? "step" : "instance";
}

InstanceSet find_instances(const Run& run) {
  const Trace& trace = run.trace;
  InstanceSet set{InstanceKind::kRange, std::vector<BigVector<Step>>(trace.processes.size())};
  const std::vector<bool> names =
      trace.filter.range.empty() ? std::vector<bool>() : choose_range(trace).names;
  size_t most = 0;
  for (Index index = 0; index < trace.processes.size() && !names.empty(); ++index) {
    set.by_process[index] = occurrences(trace.processes[index], names);
    most = std::max(most, set.by_process[index].size());
  }
  // A range around the whole loop only chooses the time.
  const bool takes_steps = names.empty() || (most < kFewestRepetitions && run.main_steps().all.size() > most);
  if (takes_steps) set.kind = run.main_steps().are_requests() ? InstanceKind::kRequest : InstanceKind::kStep;
  for (Index index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    const Steps& steps = run.steps()[index];
    BigVector<Step>& instances = set.by_process[index];
    if (takes_steps) instances = set.kind == InstanceKind::kRequest ? steps.requests : BigVector<Step>();
    if (set.kind == InstanceKind::kStep && index == run.main_process()) {
      for (const Step& step : steps.steady()) instances.push_back(step);
    }
    const Step* last = std::remove_if(instances.begin(), instances.end(), [&](const Step& instance) {
      const bool is_ours = process.info.source == "gpuinject";
      const bool is_whole = process.holes.overlap(instance.host) == 0 &&
                            process.lost_calls.overlap(instance.host) == 0 &&
                            (!is_ours || is_inside_window(process, instance.host)) &&
                            !(instance.host.end >= process.span.end &&
                              (!process.info.complete || process.never_closed.contains(instance.name)));
      const bool is_chosen = process.selection.contains(instance.host.start);
      set.cut += is_chosen && !is_whole ? 1 : 0;
      return !is_chosen || !is_whole;
    });
    instances.resize(last - instances.begin());
    std::ranges::stable_sort(instances, {}, [](const Step& instance) { return instance.time.start; });
    settle_threads(process, steps.are_requests(), instances);
  }
  return set;
}

}  // namespace gpuinject::analyze
