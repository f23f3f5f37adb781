#include "analyze/model/completeness.h"

#include <fmt/core.h>

#include <map>

#include "analyze/base/units.h"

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

struct LaunchCounts {
  int64_t all = 0;
  int64_t failed = 0;
  int64_t captured = 0;        // into a graph, so not run
  int64_t without_kernel = 0;  // succeeded, and yet no kernel was recorded
  const Call* first_failed = nullptr;
};

LaunchCounts count_launches(const Trace& trace, const Process& process) {
  std::vector<bool> has_untimed(process.untimed.empty() ? 0 : process.calls.size());
  for (const Operation& operation : process.untimed) {
    if (operation.call != kNone) has_untimed[operation.call] = true;
  }
  LaunchCounts counts;
  int64_t open_captures = 0;
  Time launching_until = -kForever;
  for (Index index = 0; index < process.calls.size(); ++index) {
    const Call& call = process.calls[index];
    const Site& site = process.site_of(call);
    if (site.kind == CallKind::kGraphBuild && !is_failure(site)) {
      const std::string& name = trace.call_names[site.name].name;
      if (name.find("BeginCapture") != std::string::npos) ++open_captures;
      if (name.find("EndCapture") != std::string::npos)
        open_captures = std::max<int64_t>(open_captures - 1, 0);
    }
    if (site.kind != CallKind::kLaunch || !call.selected) continue;
    // A driver launch inside a runtime launch is the same launch.
    const bool wraps_next = index + 1 < process.calls.size() && process.calls[index + 1].end <= call.end &&
                            process.thread_of(process.calls[index + 1]) == site.thread &&
                            process.kind_of(process.calls[index + 1]) == CallKind::kLaunch;
    const bool nested = call.end <= launching_until && call.first_operation == kNone;
    if (call.first_operation != kNone) launching_until = call.end;
    if (wraps_next || nested) continue;
    ++counts.all;
    if (is_failure(site)) {
      if (counts.failed++ == 0) counts.first_failed = &call;
    } else if (call.first_operation == kNone && (has_untimed.empty() || !has_untimed[index])) {
      ++(open_captures > 0 ? counts.captured : counts.without_kernel);
    }
  }
  return counts;
}

}  // namespace

bool is_failure(const Site& site) {
  constexpr int64_t kNotReady = 600;
  // cudaGetLastError repeats another call's error, and libraries probe with getters.
  return site.result != kUnknown && site.result != 0 && site.result != kNotReady &&
         site.kind != CallKind::kGetter;
}

std::string describe_result(const CallName& call, int64_t result) {
  // The runtime and the driver share these numbers, except where the runtime has its own below 100.
  static const std::map<int64_t, const char*> kMeanings = {{1, "invalid value"},
                                                           {2, "out of memory"},
                                                           {3, "not initialised"},
                                                           {4, "CUDA is shutting down"},
                                                           {9, "invalid configuration"},
                                                           {21, "invalid copy direction"},
                                                           {35, "the driver is too old"},
                                                           {46, "device busy or unavailable"},
                                                           {98, "invalid device function"},
                                                           {100, "no CUDA device"},
                                                           {101, "invalid device"},
                                                           {200, "invalid kernel image"},
                                                           {201, "invalid context"},
                                                           {209, "no kernel image for this GPU"},
                                                           {218, "invalid PTX"},
                                                           {222, "unsupported PTX version"},
                                                           {400, "invalid handle"},
                                                           {500, "not found"},
                                                           {700, "illegal address"},
                                                           {701, "too many resources for the launch"},
                                                           {702, "launch timed out"},
                                                           {704, "peer access already enabled"},
                                                           {710, "device-side assert"},
                                                           {715, "illegal instruction"},
                                                           {716, "misaligned address"},
                                                           {719, "launch failure"},
                                                           {720, "cooperative launch too large"},
                                                           {801, "not supported"},
                                                           {900, "not allowed during stream capture"},
                                                           {901, "stream capture invalidated"}};
  const auto found = kMeanings.find(result);
  return found == kMeanings.end() ? fmt::format("{} returned error {}", call.name, result)
                                  : fmt::format("{} returned error {}, {}", call.name, result, found->second);
}

Completeness check_completeness(const Trace& trace) {
  Completeness state{.complete = trace.unreadable.empty(), .warnings = trace.unreadable};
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
                                : count_launches(trace, process).without_kernel;
    if (missing > 0)
      sentences.add(process,
                    fmt::format("No kernel was recorded for {}.", counted(missing, "launch", "launches")));
    state.lossless &= process.losses.empty() && missing == 0;
    for (const Note& note : process.notes) sentences.add(process, note.message);
  }
  sentences.move_to(state.warnings);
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
    return "No kernel is listed, since graphs were traced as a whole; trace their nodes to see the kernels.";
  if (launches.failed > 0) {
    return fmt::format("No kernel ran: {} of {} failed ({}).", format_count(launches.failed),
                       counted(launches.all, "launch", "launches"), failure);
  }
  if (any_kernel) return "No kernel matches the filters.";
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
