#include "analyze/analysis/diagnosis/verdict.h"

#include <fmt/core.h>

#include "analyze/analysis/diagnosis/job.h"
#include "analyze/analysis/timeline/gaps.h"
#include "analyze/base/units.h"
#include "analyze/model/completeness.h"

namespace gpuinject::analyze {
namespace {

// Busy time, summed over GPUs. Communication and copies count only where no other kernel runs beside them.
struct GpuTime {
  Time computing = 0;
  Time communicating = 0;
  Time copying = 0;
};

// A GPU that only ran a stray kernel says nothing about the program.
std::vector<Index> working_gpus(const Timeline& timeline) {
  Time most = 0;
  for (const Index gpu : timeline.used_gpus) most = std::max(most, timeline.busy[gpu].length());
  std::vector<Index> gpus = timeline.used_gpus;
  std::erase_if(gpus, [&](Index gpu) { return timeline.busy[gpu].length() < most / kNegligibleWorkRatio; });
  return gpus;
}

double busy_share(const Timeline& timeline, const IntervalSet& main_part, const Budgets& steady) {
  const std::vector<Index> gpus = working_gpus(timeline);
  Time busy = steady.gpu_busy;
  if (gpus.size() < timeline.used_gpus.size()) {
    busy = 0;
    for (const Index gpu : gpus) busy += (timeline.busy[gpu] & main_part).length() / std::ssize(gpus);
  }
  return std::min(1.0, share_of(busy, steady.gpu_busy + steady.gpu_idle));
}

GpuTime split_gpu_time(const Trace& trace, const Timeline& timeline, const IntervalSet& main_part) {
  std::vector<std::array<BigVector<Interval>, 2>> work(trace.gpus.size());
  for (const Process& process : trace.processes) {
    for (const Operation& operation : process.operations) {
      const bool transfers = operation.crosses_bus() || operation.direction == CopyDirection::kPtoP;
      if (!transfers)
        work[process.streams[operation.stream].gpu][trace.name_of(operation).communicates ? 1 : 0].push_back(
            operation.interval());
    }
  }
  GpuTime time;
  for (const Index gpu : timeline.used_gpus) {
    const IntervalSet computing = IntervalSet::union_of(std::move(work[gpu][0])) & main_part;
    const Time communicating =
        ((IntervalSet::union_of(std::move(work[gpu][1])) & main_part) - computing).length();
    time.computing += computing.length();
    time.communicating += communicating;
    time.copying += (timeline.busy[gpu] & main_part).length() - computing.length() - communicating;
  }
  return time;
}

using Ruling = std::pair<Verdict, std::string>;

// For a GPU that is mostly idle with no single fix that stands out.
Ruling by_idle_time(const Trace& trace, const Timeline& timeline, const IntervalSet& main_part) {
  std::array<Time, 4> idle{};
  const std::vector<Index> gpus = working_gpus(timeline);
  for_each_gap(trace, timeline, [&](const Gap& gap) {
    if (!main_part.contains(gap.time.start + gap.time.length() / 2) ||
        !std::binary_search(gpus.begin(), gpus.end(), gap.gpu))
      return;
    idle = {idle[0] + gap.outside_cuda, idle[1] + gap.launching, idle[2] + gap.waiting,
            idle[3] + gap.other_calls};
  });
  const Ruling rulings[] = {{Verdict::kHostBound, "mostly while the host works outside CUDA"},
                            {Verdict::kLaunchBound, "mostly while the host is launching"},
                            {Verdict::kWaitBound, "mostly in the delays around waits"},
                            {Verdict::kDriverBound, "mostly while the host is in the driver"}};
  return rulings[std::max_element(idle.begin(), idle.end()) - idle.begin()];
}

bool calls_failed(const Diagnosis& diagnosis) {
  return !diagnosis.findings.empty() && diagnosis.findings[0].cause->is_error;
}

Ruling by_busy_time(const GpuTime& time, const Diagnosis& diagnosis) {
  const Time all = time.computing + time.communicating + time.copying;
  if (time.communicating > std::max(time.computing, time.copying)) {
    return {Verdict::kCommunicationBound, fmt::format("{} of that is communication with nothing beside it",
                                                      format_share(share_of(time.communicating, all)))};
  }
  if (time.copying > time.computing) {
    return {Verdict::kTransferBound, fmt::format("{} of that is copying with no kernel beside it",
                                                 format_share(share_of(time.copying, all)))};
  }
  Time savings = 0;
  for (const Finding& finding : diagnosis.findings) savings += finding.saving.value_or(0);
  if (savings > 0) {
    return {Verdict::kGpuBound, fmt::format("its kernels set the pace, though the fixes below are worth {}",
                                            format_share(share_of(savings, diagnosis.steady.wall)))};
  }
  return {Verdict::kGpuBound, calls_failed(diagnosis)
                                  ? "its kernels set the pace, but some calls failed"
                                  : "nothing to fix on the host, and the kernels below set the pace"};
}

const Finding* decisive_finding(const Diagnosis& diagnosis, bool gpu_is_busy) {
  const Time recorded = diagnosis.steady.wall - diagnosis.steady.gpu_unrecorded;
  for (const Finding& finding : diagnosis.findings) {
    const bool needs_busy_gpu = !finding.saving && finding.verdict == Verdict::kGpuBound;
    if (finding.verdict && share_of(finding.saving.value_or(finding.concerned), recorded) >= kDecisiveShare &&
        (gpu_is_busy || !needs_busy_gpu)) {
      return &finding;
    }
  }
  return nullptr;
}

bool ran_kernels(const Trace& trace) {
  const auto computes = [&](const Operation& operation) {
    return (operation.is_kernel() || operation.kind == OperationKind::kGraph) &&
           (operation.selected ||
            (operation.end != kUnknown && trace.window.overlap(operation.interval()) > 0));
  };
  return std::any_of(trace.processes.begin(), trace.processes.end(), [&](const Process& process) {
    return std::any_of(process.operations.begin(), process.operations.end(), computes) ||
           std::any_of(process.untimed.begin(), process.untimed.end(), computes);
  });
}

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  constexpr std::string_view kNames[] = {"gpu_bound",           "wait_bound",   "launch_bound",
                                         "host_bound",          "driver_bound", "transfer_bound",
                                         "communication_bound", "no_gpu_work"};
  return kNames[static_cast<size_t>(verdict)];
}

void decide_verdict(const Trace& trace, const Timeline& timeline, const IntervalSet& main_part,
                    Diagnosis& diagnosis) {
  const Budgets& steady = diagnosis.steady;
  const double busy = busy_share(timeline, main_part, steady);
  if (!ran_kernels(trace) && (calls_failed(diagnosis) || busy < kBusyShare)) {
    diagnosis.verdict = Verdict::kNoGpuWork;
    diagnosis.sentence = why_no_kernels(trace);
    // What the host does in between is no problem of the GPU's.
    std::erase_if(diagnosis.findings, [](const Finding& finding) { return !finding.cause->is_error; });
    return;
  }
  if (steady.gpu_busy == 0) {
    diagnosis.verdict = Verdict::kNoGpuWork;
    diagnosis.sentence =
        "No kernel finished while the trace was being recorded, so it cannot say what is slow.";
    return;
  }
  Ruling ruling;
  if (const Finding* finding = decisive_finding(diagnosis, busy >= kBusyShare)) {
    ruling = {*finding->verdict, finding->reason};
  } else {
    ruling = busy >= kBusyShare ? by_busy_time(split_gpu_time(trace, timeline, main_part), diagnosis)
                                : by_idle_time(trace, timeline, main_part);
  }
  diagnosis.verdict = ruling.first;
  const bool about_idle_time = ruling.first >= Verdict::kWaitBound && ruling.first <= Verdict::kDriverBound;
  const bool cut = diagnosis.start_up + diagnosis.shut_down > diagnosis.budgets.wall / 10;
  diagnosis.sentence = fmt::format("{} GPU is {} {} of the time: {}.", cut ? "Once under way, the" : "The",
                                   about_idle_time ? "idle" : "busy",
                                   format_share(about_idle_time ? 1 - busy : busy), ruling.second);
}

}  // namespace gpuinject::analyze
