// Time by call stack, one line for each: "outermost;...;innermost NANOSECONDS".
#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analyze/analysis/knowledge/operator_facts.h"
#include "analyze/analysis/places/places.h"
#include "analyze/base/safe_text.h"
#include "analyze/render/exports.h"

namespace gpuinject::analyze {
namespace {

using Lines = std::map<std::string, Time>;

std::string as_frame(std::string_view label) {
  std::string text = terminal_text(label, false);
  std::replace(text.begin(), text.end(), ';', ',');
  return ';' + text;
}

// The total of each leaf, such as a kernel's name, is exact. Samples only decide how it is shared among
// stacks.
class Folder {
 public:
  Folder(const Trace& trace, const Process& process) : trace_(trace), process_(process) {}

  void add(std::string_view leaf_name, Index call, Time time) {
    if (time <= 0) return;
    Leaf& leaf = leaves_[leaf_name];
    const Index sample = call == kNone ? kNone : process_.calls[call].stack_sample;
    leaf.total += time;
    if (sample != kNone && process_.stack_samples[sample].weight > 0) {
      const StackSample& taken = process_.stack_samples[sample];
      leaf.by_stack[taken.stack] += static_cast<double>(time) * taken.weight;
    } else if (!samples_stand_for_all() || leaf.by_stack.empty()) {
      leaf.by_ranges[ranges_around(call)] += time;
    }
  }

  // The origin has a stack, so nothing need be shared.
  void add_exactly(const Operation& operation) {
    exact_[{operation.origin, operation.name}] += operation.duration();
  }

  void add_lines(const std::string& root, Lines& lines) const {
    for (const auto& [key, time] : exact_) {
      const Origin& origin = trace_.origins[key.first];
      std::string frames = root + stack_frames(origin.stack);
      for (const std::string& label :
           {origin.folded_module, std::string(origin.backward.empty() ? "" : "(backward)"),
            operator_kind(origin)})
        frames += label.empty() ? "" : as_frame(label);
      lines[frames + as_frame(trace_.operation_names[key.second].short_name)] += time;
    }
    for (const auto& [name, leaf] : leaves_) {
      Time stacked = leaf.total;
      if (!samples_stand_for_all() || leaf.by_stack.empty()) {
        for (const auto& [ranges, time] : leaf.by_ranges) {
          lines[root + range_frames(ranges) + as_frame(name)] += time;
          stacked -= time;
        }
      }
      double unshared = 0;
      for (const auto& entry : leaf.by_stack) unshared += entry.second;
      for (const auto& [stack, estimate] : leaf.by_stack) {
        const Time share =
            std::llround(static_cast<double>(stacked) * estimate / std::max(unshared, estimate));
        lines[root + stack_frames(stack) + as_frame(name)] += share;
        stacked -= share;
        unshared -= estimate;
      }
    }
  }

 private:
  using RangeNames = std::vector<Index>;  // the innermost first

  struct Leaf {
    Time total = 0;
    std::map<Index, double> by_stack;
    std::map<RangeNames, Time> by_ranges;
  };

  // Other profilers take stacks of chosen calls, which say nothing about the rest.
  bool samples_stand_for_all() const { return process_.info.source == "gpuinject"; }

  RangeNames ranges_around(Index call) const {
    RangeNames names;
    if (call == kNone) return names;
    const Thread& thread = process_.threads[process_.thread_of(process_.calls[call])];
    thread.visit_ranges_at(process_.calls[call].start, [&](const Range& range) {
      names.push_back(range.name);
      return true;
    });
    return names;
  }

  std::string range_frames(const RangeNames& names) const {
    std::string text = as_frame("(no stack)") + (names.size() == kDeepestRange ? as_frame("…") : "");
    for (auto name = names.rbegin(); name != names.rend(); ++name)
      text += as_frame(trace_.range_names[*name].name);
    return text;
  }

  std::string stack_frames(Index stack) const {
    const std::vector<std::string> labels = describe_stack(trace_, stack);
    std::string text;
    for (auto label = labels.rbegin(); label != labels.rend(); ++label) text += as_frame(*label);
    return text;
  }

  const Trace& trace_;
  const Process& process_;
  std::map<std::string_view, Leaf> leaves_;
  std::map<std::pair<Index, Index>, Time> exact_;  // by origin and name
};

void add_gpu_time(const Trace& trace, Lines& lines) {
  for (const Process& process : trace.processes) {
    Folder folder(trace, process);
    for (const Operation& operation : process.operations) {
      if (!operation.selected) continue;
      if (trace.origin(operation.origin).stack != kNone) {
        folder.add_exactly(operation);
      } else {
        folder.add(trace.name_of(operation).short_name, operation.call, operation.duration());
      }
    }
    folder.add_lines("GPU time", lines);
  }
}

void add_stall_time(const Trace& trace, Lines& lines) {
  const Timeline timeline = build_timeline(trace);
  for (size_t index = 0; index < trace.processes.size(); ++index) {
    const Process& process = trace.processes[index];
    const ProcessTimeline& found = timeline.processes[index];
    Folder folder(trace, process);
    for (const Stall& stall : found.stalls) {
      if (!is_selected(trace, process, stall)) continue;
      for_each_wait(found.waits, stall, [&](const Wait& wait) {
        folder.add(trace.name_of(process, process.calls[wait.call]).name, wait.call, wait.duration());
      });
    }
    folder.add_lines("stall time", lines);
  }
}

}  // namespace

void render_folded(const Trace& trace, FoldedTime time, const TextSink& sink) {
  Lines lines;
  if (time != FoldedTime::kStall) add_gpu_time(trace, lines);
  if (time != FoldedTime::kGpu) add_stall_time(trace, lines);
  for (const auto& [frames, total] : lines) {
    if (total > 0) sink(fmt::format("{} {}\n", frames, total));
  }
}

}  // namespace gpuinject::analyze
