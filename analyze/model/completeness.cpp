#include "analyze/model/completeness.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"
#include "analyze/model/errors.h"
#include "analyze/model/failure.h"
#include "analyze/model/launch_counts.h"
#include "analyze/model/select.h"
#include "analyze/sources/note_codes.h"

namespace gpuinject::analyze {
namespace {

// Collects sentences, saying one that several processes share once.
class Sentences {
 public:
  explicit Sentences(const Trace& trace) : several_(trace.processes.size() > 1) {}

  void add(const Process& process, const std::string& text) {
    auto [entry, added] = speakers_.try_emplace(text);
    if (added) order_.push_back(text);
    if (entry->second.empty() || entry->second.back() != &process) entry->second.push_back(&process);
  }

  void move_to(std::vector<std::string>& warnings) {
    constexpr size_t kMostSentences = 6;
    for (size_t index = 0; index < std::min(order_.size(), kMostSentences); ++index) {
      const std::vector<const Process*>& who = speakers_[order_[index]];
      const std::string subject =
          who.size() > 1 ? counted(who.size(), "process", "processes") : who[0]->label();
      warnings.push_back(several_ ? fmt::format("{}: {}", subject, order_[index]) : order_[index]);
    }
    if (order_.size() > kMostSentences) {
      warnings.push_back(
          fmt::format("{} more like these; see the views losses and notes.", order_.size() - kMostSentences));
    }
  }

 private:
  bool several_;
  std::vector<std::string> order_;
  std::map<std::string, std::vector<const Process*>> speakers_;
};

std::string describe_ending(const Process& process) {
  if (process.live) return "The program is still running; this is the trace so far.";
  if (process.info.source != "gpuinject") return "Incomplete: the file was cut short.";
  if (process.info.ending == "snapshot") return "This is a snapshot of a program that was still running.";
  if (process.info.ending.empty())
    return "Incomplete: the trace stops with no ending, as after a kill, a crash or a failure to write it; "
           "whatever followed is missing.";
  return fmt::format("Incomplete: tracing ended early ({}).", process.info.ending);
}

std::string describe_loss(const Loss& loss) {
  const std::string count = loss.count == kUnknown ? "some" : format_count(loss.count);
  if (loss.kind == "unfinished")
    return fmt::format("Unfinished when tracing ended: {} of the {}.", count, loss.detail);
  if (loss.kind == "no_times")
    return fmt::format("Recorded with no valid times: {} of the {}.", count, loss.detail);
  if (loss.kind == "no_call")
    return fmt::format("No call was recorded for {} of the {}, so what the host did there is not known.",
                       count, loss.detail);
  return fmt::format("Lost {} record{} ({}){}{}.", count, loss.count == 1 ? "" : "s", loss.kind,
                     loss.detail.empty() ? "" : ": ", loss.detail);
}

std::vector<Loss> summed_losses(const Process& process) {
  std::vector<Loss> sums;
  for (const Loss& loss : process.losses) {
    const auto same = [&](const Loss& sum) { return sum.kind == loss.kind && sum.detail == loss.detail; };
    const auto found = std::find_if(sums.begin(), sums.end(), same);
    if (found == sums.end()) {
      sums.push_back(loss);
    } else if (loss.count > 0) {
      found->count = std::max<int64_t>(found->count, 0) + loss.count;
    }
  }
  return sums;
}

std::string describe_sampled_graphs(const Trace& trace) {
  int64_t estimated = 0;
  int64_t without_sample = 0;
  for (const Process& process : trace.processes) {
    estimated += process.estimated_operations;
    without_sample += process.graph_runs_without_sample;
  }
  if (estimated + without_sample == 0) return "";
  const std::string times =
      fmt::format("the times of {} inside them are estimates.", counted(estimated, "operation"));
  if (without_sample == 0)
    return "Graphs were sampled: counts and each launch's length are exact, but " + times;
  return fmt::format(
      "Graphs were sampled: {} The counts leave out the kernels of {} with no sample in the trace.", times,
      counted(without_sample, "launch", "launches"));
}

// A range selects by the time of the launch, which surprises where it marks a part of a graph.
std::string describe_replays_outside_range(const Trace& trace) {
  if (trace.filter.range.empty() || trace.filter.start_ns || trace.filter.end_ns) return "";
  const RangeChoice choice = choose_range(trace);
  if (choice.occurrence > 0) return "";
  std::set<std::string_view> names;
  for (Index name = 0; name < choice.names.size(); ++name) {
    if (choice.names[name]) names.insert(trace.range_names[name].name);
  }
  std::vector<bool> is_captured_in_range;
  for (const Origin& origin : trace.origins) {
    is_captured_in_range.push_back(std::ranges::any_of(
        parts_of(origin.ranges, '\n'), [&](std::string_view name) { return names.contains(name); }));
  }
  int64_t outside = 0;
  for (const Process& process : trace.processes) {
    outside += std::ranges::count_if(process.operations, [&](const Operation& operation) {
      return operation.origin != kNone && is_captured_in_range[operation.origin] &&
             !process.selection.contains(operation.issued);
    });
  }
  if (outside == 0) return "";
  return fmt::format(
      "--range leaves out {} that graphs captured in the range and replayed outside it. "
      "'ranges' without --range counts them.",
      counted(outside, "operation"));
}

}  // namespace

bool has_whole_graphs(const Trace& trace) {
  return std::ranges::any_of(trace.processes, [](const Process& process) {
    return std::ranges::any_of(process.operations, [](const Operation& operation) {
      return operation.selected && operation.kind == OperationKind::kGraph;
    });
  });
}

Completeness check_completeness(const Trace& trace) {
  Completeness state{.complete = trace.unreadable.empty()};
  Sentences failures(trace);
  for (const Process& process : trace.processes) {
    if (const std::string failure = describe_failure(process); !failure.empty())
      failures.add(process, failure);
  }
  failures.move_to(state.warnings);
  state.failures = state.warnings.size();
  state.warnings.insert(state.warnings.end(), trace.unreadable.begin(), trace.unreadable.end());
  Sentences sentences(trace);
  for (const Process& process : trace.processes) {
    state.complete &= process.info.complete;
    if (!process.info.complete) sentences.add(process, describe_ending(process));
    for (const Loss& loss : summed_losses(process)) {
      // A missing stretch with no count has a note that says more.
      if (loss.count != kUnknown || process.notes.empty()) sentences.add(process, describe_loss(loss));
    }
    const auto counts_launches = [](const Loss& loss) { return loss.kind == "no_kernel_record"; };
    const bool counted_by_tracer = std::any_of(process.losses.begin(), process.losses.end(), counts_launches);
    const int64_t missing = process.live || trace.filter.device || counted_by_tracer
                                ? 0
                                : std::ssize(count_launches(trace, process).without_kernel);
    if (missing > 0)
      sentences.add(process,
                    fmt::format("No kernel was recorded for {}.", counted(missing, "launch", "launches")));
    state.lossless &= process.losses.empty() && missing == 0;
    for (const Note& note : process.notes) sentences.add(process, note.message);
  }
  sentences.move_to(state.warnings);
  for (const std::string& warning : {describe_sampled_graphs(trace), describe_replays_outside_range(trace)}) {
    if (!warning.empty()) state.warnings.push_back(warning);
  }
  return state;
}

std::string why_no_kernels(const Trace& trace) {
  LaunchCounts launches;
  std::string failure;
  bool any_kernel = false;
  bool any_graph = false;
  bool any_call = false;
  for (const Process& process : trace.processes) {
    for (const BigVector<Operation>* operations : {&process.operations, &process.untimed}) {
      for (const Operation& operation : *operations) {
        if (operation.is_kernel() && operation.selected) return "";
        any_kernel |= operation.is_kernel();
        any_graph |= operation.kind == OperationKind::kGraph;
      }
    }
    const LaunchCounts own = count_launches(trace, process);
    if (own.failed > 0)
      failure = describe_result(trace.name_of(process, *own.first_failed),
                                process.site_of(*own.first_failed).result);
    launches = {launches.all + own.all, launches.failed + own.failed, launches.captured + own.captured};
    any_call |= !process.calls.empty();
  }
  if (any_graph)
    return fmt::format("No kernel is listed, since graphs were traced as a whole; {}.", kHowToSeeInGraphs);
  if (launches.failed > 0) {
    return fmt::format("No kernel ran: {} of {} failed ({}).", format_count(launches.failed),
                       counted(launches.all, "launch", "launches"), failure);
  }
  if (any_kernel) return "No kernel matches the filters.";
  const auto explains = [](const Process& process) {
    return std::ranges::count(process.notes, kNoKernelsNote, &Note::code) > 0;
  };
  if (std::ranges::any_of(trace.processes, explains)) return "No kernel was recorded, for the reason above.";
  if (launches.all > launches.captured) {
    return fmt::format(
        "No kernel was recorded, though {} succeeded: CUPTI may be older than the GPU, or another "
        "profiler took the records. Run 'gpuanalyze doctor'.",
        counted(launches.all, "launch", "launches"));
  }
  if (launches.all > 0)
    return "No kernel ran: all launches were captured into graphs that were never launched.";
  if (!any_call && trace.processes.size() == 1 && !trace.processes[0].notes.empty())
    return "No kernel was recorded, for the reason above.";
  return fmt::format(
      "No kernel ran: the trace holds no {}. If a child process does the work, trace the whole command "
      "with 'gpuanalyze run'.",
      any_call ? "launch" : "CUDA call");
}

}  // namespace gpuinject::analyze
