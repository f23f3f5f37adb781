#include "analyze/analysis/diagnosis/verdict.h"

#include <fmt/core.h>

#include <array>

#include "analyze/analysis/diagnosis/cause.h"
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
  Time one_way = 0;  // the copies of the busier direction, whatever runs beside them
};

GpuTime split_gpu_time(const Trace& trace, const Timeline& timeline, const IntervalSet& main_part) {
  enum Part : uint8_t { kComputing, kCommunicating, kUploads, kDownloads, kParts };
  std::vector<std::array<BigVector<Interval>, kParts>> work(trace.gpus.size());
  for (const Process& process : trace.processes) {
    for (const Operation& operation : process.operations) {
      if (!operation.uses_gpu() || operation.direction == CopyDirection::kPtoP) continue;
      const Part part = operation.copies_from_host()            ? kUploads
                        : operation.copies_to_host()            ? kDownloads
                        : trace.name_of(operation).communicates ? kCommunicating
                                                                : kComputing;
      work[process.streams[operation.stream].gpu][part].push_back(operation.interval());
    }
  }
  GpuTime time;
  for (const Index gpu : timeline.used_gpus) {
    const auto time_of = [&](Part part) {
      return IntervalSet::union_of(std::move(work[gpu][part])) & main_part;
    };
    const IntervalSet computing = time_of(kComputing);
    const Time communicating = (time_of(kCommunicating) - computing).length();
    time.one_way += std::max(time_of(kUploads).length(), time_of(kDownloads).length());
    time.computing += computing.length();
    time.communicating += communicating;
    time.copying += (timeline.busy[gpu] & main_part).length() - computing.length() - communicating;
  }
  return time;
}

using Ruling = std::pair<Verdict, std::string>;

bool idles_for_tracer(const Diagnosis& diagnosis) {
  return 2 * diagnosis.tracer_cost > diagnosis.steady.gpu_idle &&
         share_of(diagnosis.tracer_cost, diagnosis.steady.wall) >= kDistortingTracerShare;
}

// A GPU that is mostly idle gets a finding, even if no fix is worth telling.
void explain_idle_time(Diagnosis& diagnosis, std::string_view cause, const Instances& gaps,
                       const std::string& when) {
  const auto later = std::ranges::find_if(
      diagnosis.findings, [](const Finding& finding) { return finding.standing != Standing::kError; });
  const bool is_explained = std::any_of(later, diagnosis.findings.end(), [&](const Finding& finding) {
    return finding.standing == Standing::kSlowdown ||
           2 * finding.saving.value_or(0) > diagnosis.steady.gpu_idle;
  });
  if (is_explained || gaps.count() == 0 || diagnosis.steady.gpu_idle <= diagnosis.steady.gpu_busy) return;
  Finding finding{
      .cause = find_cause(cause),
      .count = gaps.count(),
      .concerned = diagnosis.steady.gpu_idle,
      .title = fmt::format("{} in the GPU's work that no single fix closes", counted(gaps.count(), "gap")),
      .evidence = fmt::format("{}, {}", format_duration(gaps.mean()), when),
      .advice = "give the GPU more work at a time; the gaps command shows where the host was",
      .instance = gaps.typical()};
  if (idles_for_tracer(diagnosis)) {
    finding.cause = find_cause("tracing");
    finding.title = "Tracing itself keeps the GPU waiting";
    finding.advice =
        "nothing in the program" +
        (diagnosis.cheaper_setting.empty() ? "" : "; trace it with " + diagnosis.cheaper_setting);
  }
  diagnosis.findings.insert(later, std::move(finding));
}

// For a GPU that is mostly idle with no single fix that stands out.
Ruling by_idle_time(const Trace& trace, const Timeline& timeline, Diagnosis& diagnosis) {
  const IntervalSet& main_part = diagnosis.main_part;
  const std::vector<Index>& gpus = timeline.working_gpus;
  Gap idle;
  Instances gaps;
  for_each_gap(trace, timeline, [&](const Gap& gap) {
    const Time inside = main_part.overlap(gap.time);
    if (inside == 0 || !std::binary_search(gpus.begin(), gpus.end(), gap.gpu)) return;
    gaps.add({gap.time.end - inside, gap.time.end});
    if (2 * inside < gap.time.length()) return;
    for (Time Gap::*part : {&Gap::outside_cuda, &Gap::launching, &Gap::waiting, &Gap::other_calls})
      idle.*part += gap.*part;
  });
  struct Activity {
    Time idle;
    Ruling ruling;
    std::string_view cause;
  };
  const Activity most = std::ranges::max(
      std::array{
          Activity{idle.outside_cuda,
                   {Verdict::kHostBound, "mostly while the host works outside CUDA"},
                   "host_work"},
          Activity{
              idle.launching, {Verdict::kLaunchBound, "mostly while the host is launching"}, "tiny_launches"},
          Activity{idle.waiting, {Verdict::kWaitBound, "mostly in the delays around waits"}, "early_wait"},
          Activity{idle.other_calls,
                   {Verdict::kDriverBound, "mostly while the host is in the driver"},
                   "slow_call"}},
      {}, &Activity::idle);
  explain_idle_time(diagnosis, most.cause, gaps, most.ruling.second);
  return most.ruling;
}

bool calls_failed(const Diagnosis& diagnosis) {
  return !diagnosis.findings.empty() && diagnosis.findings[0].standing == Standing::kError;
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
  if (time.one_way > time.computing) {
    return {
        Verdict::kTransferBound,
        fmt::format(
            "copies in one direction take {} of that and set the pace, so fewer or faster copies would help",
            format_share(share_of(time.one_way, all)))};
  }
  Time savings = 0;
  for (const Finding& finding : diagnosis.findings) savings += finding.untraced_saving.value_or(0);
  if (savings > 0) {
    return {Verdict::kGpuBound,
            fmt::format("its kernels set the pace, though the fixes below are worth {}",
                        format_share(share_of(savings, diagnosis.steady.wall - diagnosis.tracer_cost)))};
  }
  return {Verdict::kGpuBound, calls_failed(diagnosis)
                                  ? "its kernels set the pace, but some calls failed"
                                  : "nothing to fix on the host, and the kernels below set the pace"};
}

const Finding* decisive_finding(const Diagnosis& diagnosis, bool gpu_is_busy) {
  const Time recorded = diagnosis.steady.wall - diagnosis.steady.gpu_unrecorded - diagnosis.tracer_cost;
  for (const Finding& finding : diagnosis.findings) {
    const bool needs_busy_gpu = !finding.saving && finding.verdict == Verdict::kGpuBound;
    if (finding.verdict &&
        share_of(finding.untraced_saving.value_or(finding.concerned), recorded) >= kDecisiveShare &&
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
                                         "communication_bound", "no_gpu_work",  "unknown"};
  return kNames[static_cast<size_t>(verdict)];
}

void decide_verdict(const Trace& trace, const Timeline& timeline, Diagnosis& diagnosis) {
  const Budgets& steady = diagnosis.steady;
  const double busy = std::min(1.0, share_of(steady.gpu_busy, steady.gpu_busy + steady.gpu_idle));
  if (!ran_kernels(trace) && (calls_failed(diagnosis) || busy < kBusyShare)) {
    diagnosis.verdict = Verdict::kNoGpuWork;
    diagnosis.sentence = why_no_kernels(trace);
    // What the host does in between is no problem of the GPU's.
    std::erase_if(diagnosis.findings, [](const Finding& finding) { return !finding.cause->is_error; });
    return;
  }
  if (diagnosis.main_part.empty() && diagnosis.budgets.gpu_busy > 0) {
    diagnosis.verdict = Verdict::kUnknown;
    diagnosis.sentence =
        "Records are missing throughout, so the trace cannot say what is slow. Record it again.";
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
    ruling = busy >= kBusyShare
                 ? by_busy_time(split_gpu_time(trace, timeline, diagnosis.main_part), diagnosis)
                 : by_idle_time(trace, timeline, diagnosis);
  }
  diagnosis.verdict = ruling.first;
  const bool about_idle_time =
      (ruling.first >= Verdict::kWaitBound && ruling.first <= Verdict::kDriverBound) ||
      (ruling.first == Verdict::kCommunicationBound && busy < 0.5);
  const bool cut = diagnosis.start_up + diagnosis.shut_down > diagnosis.budgets.wall / 10;
  diagnosis.sentence = fmt::format("{} GPU is {} {} of the time: {}.",
                                   diagnosis.is_server ? "While the server has work, the"
                                   : cut               ? "Once under way, the"
                                                       : "The",
                                   about_idle_time ? "idle" : "busy",
                                   format_share(about_idle_time ? 1 - busy : busy), ruling.second);
  if (idles_for_tracer(diagnosis)) diagnosis.sentence += " Most of its idle time comes from tracing.";
}

}  // namespace gpuinject::analyze
