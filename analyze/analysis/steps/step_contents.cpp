#include "analyze/analysis/steps/step_contents.h"

#include <fmt/core.h>

#include <cmath>

#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

Time time_outside_cuda(const HostActivity& host, Interval time) {
  return time.length() - host.launching.overlap(time) - host.waiting.overlap(time) -
         host.other_calls.overlap(time);
}

}  // namespace

bool is_own(const Process& process, const Step& step, const Operation& operation) {
  return step.host.contains(operation.issued) &&
         (operation.call == kNone ? step.thread == kNone
                                  : step.has_thread(process.thread_of(process.calls[operation.call])));
}

StepContents contents_of(const Process& process, const ProcessTimeline& timeline, const Step& step) {
  StepContents contents{.waiting = timeline.submitting.waiting.overlap(step.host),
                        .outside_cuda = time_outside_cuda(timeline.submitting, step.host)};
  Index last_launch = kNone;
  for (const Operation& operation : process.operations_issued_in(step.host)) {
    if (!operation.selected) continue;
    contents.gpu_time += operation.duration();
    contents.copies += operation.kind == OperationKind::kCopy ? 1 : 0;
    if (!operation.is_kernel()) continue;
    ++contents.kernels;
    contents.launch_calls += std::exchange(last_launch, operation.call) != operation.call ? 1 : 0;
  }
  const auto first_from = [&](Time time) {
    return std::partition_point(timeline.stalls.begin(), timeline.stalls.end(),
                                [time](const Stall& stall) { return stall.start < time; });
  };
  contents.stalls = first_from(step.host.end) - first_from(step.host.start);
  return contents;
}

StepComparer::StepComparer(const Trace& trace, const Process& process, const ProcessTimeline& timeline,
                           const std::vector<Step>& usual)
    : trace_(trace), process_(process), timeline_(timeline) {
  for (const Step& step : usual) add(step, 1.0 / static_cast<double>(usual.size()), usual_);
}

// Time in a wait is left out, since it only mirrors the GPU work that is counted.
void StepComparer::add(const Step& step, double weight, Profile& profile) const {
  const auto count = [&](std::string_view name, Time time, double items) {
    profile[name].time += weight * static_cast<double>(time);
    profile[name].count += weight * items;
  };
  for (const Operation& operation : process_.operations_issued_in(step.host)) {
    if (!is_own(process_, step, operation)) continue;
    // Which of its kernels made a whole launch slow is not known.
    const bool is_pooled = operation.in_graph && process_.estimated_operations > 0;
    count(is_pooled ? std::string_view("work in graphs") : trace_.name_of(operation).short_name,
          operation.duration(), 1);
  }
  Time in_calls = 0;
  for (Index index = process_.first_call_from(step.host.start);
       index < process_.calls.size() && process_.calls[index].start < step.host.end; ++index) {
    const Call& call = process_.calls[index];
    const Index thread = process_.thread_of(call);
    if (!process_.threads[thread].submits_work || !step.has_thread(thread)) continue;
    in_calls += call.duration();
    count(trace_.name_of(process_, call).name, timeline_.waits.own_time(process_, index), 1);
  }
  count("outside CUDA",
        step.thread == kNone ? time_outside_cuda(timeline_.submitting, step.host)
                             : step.host.length() - in_calls,
        0);
}

std::string StepComparer::difference(const Step& step) const {
  constexpr size_t kMostNamed = 3;
  Profile profile;
  add(step, 1, profile);
  std::vector<std::pair<std::string_view, Amount>> changes;
  for (const auto& [name, amount] : profile) {
    const auto found = usual_.find(name);
    const Amount usual = found == usual_.end() ? Amount{} : found->second;
    if (amount.time > usual.time)
      changes.push_back({name, {amount.time - usual.time, amount.count - usual.count}});
  }
  std::stable_sort(changes.begin(), changes.end(),
                   [](const auto& left, const auto& right) { return left.second.time > right.second.time; });
  std::string text;
  for (size_t index = 0; index < std::min(changes.size(), kMostNamed) &&
                         changes[index].second.time >= changes[0].second.time / 5;
       ++index) {
    const auto& [name, change] = changes[index];
    text += fmt::format("{}{} +{}", index > 0 ? ", " : "", name, format_duration(std::llround(change.time)));
    if (std::llround(change.count) > 0)
      text += fmt::format(" ({} more)", format_count(std::llround(change.count)));
  }
  return text;
}

}  // namespace gpuinject::analyze
