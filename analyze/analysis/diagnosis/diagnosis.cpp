#include "analyze/analysis/diagnosis/diagnosis.h"

#include <fmt/core.h>

#include <map>

#include "analyze/analysis/diagnosis/job.h"
#include "analyze/analysis/diagnosis/outlook.h"
#include "analyze/analysis/diagnosis/tracer_cost.h"
#include "analyze/analysis/diagnosis/verdict.h"
#include "analyze/analysis/diagnosis/weigh.h"
#include "analyze/base/parallel.h"
#include "analyze/base/progress.h"
#include "analyze/base/statistics.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

Time worth(const Finding& finding) { return finding.saving.value_or(finding.concerned); }
Time worth_untraced(const Finding& finding) { return finding.untraced_saving.value_or(finding.concerned); }

// One finding for a cause that several processes have: the worst one's words, and the saving for the whole
// job.
Candidate combine(const Job& job, std::vector<Candidate>& same_cause) {
  std::vector<Time> savings(job.analyses().size());
  std::vector<Time> untraced_savings(savings.size());
  int64_t count = 0;
  for (const Candidate& candidate : same_cause) {
    untraced_savings[candidate.finding.process] = candidate.finding.untraced_saving.value_or(0);
    savings[candidate.finding.process] = candidate.finding.saving.value_or(0);
    count += candidate.finding.count;
  }
  Candidate combined = std::move(*std::max_element(same_cause.begin(), same_cause.end(),
                                                   [](const Candidate& left, const Candidate& right) {
                                                     return worth(left.finding) < worth(right.finding);
                                                   }));
  Finding& finding = combined.finding;
  if (job.analyses().size() == 1) return combined;

  if (finding.saving) {
    finding.saving = job.saving(savings);
    finding.untraced_saving = job.saving(untraced_savings);
  }
  finding.title += fmt::format(
      " ({}{})", job.analyses()[finding.process]->process.label(),
      same_cause.size() > 1 ? fmt::format("; {} in {} processes", format_count(count), same_cause.size())
                            : "");
  finding.count = count;
  return combined;
}

// What a fix saves this process, or 0 if it saves the typical other one half as much.
Time saving_of_its_own(const Finding& finding, const std::vector<std::vector<Candidate>>& by_process) {
  std::vector<Time> others;
  for (Index process = 0; process < by_process.size(); ++process) {
    if (process == finding.process) continue;
    others.push_back(0);
    for (const Candidate& candidate : by_process[process])
      others.back() += candidate.finding.cause == finding.cause ? candidate.finding.saving.value_or(0) : 0;
  }

  const Time saving = finding.saving.value_or(0);
  return others.empty() || 2 * median(others, Middle::kLower) < saving ? saving : 0;
}

// A rank is late because of a problem that the others lack, so the two are one finding.
void merge_with_root(Finding& late, std::vector<std::vector<Candidate>>& by_process) {
  std::vector<Candidate>& own = by_process[late.process];
  const auto weight = [&](const Candidate& candidate) {
    return saving_of_its_own(candidate.finding, by_process);
  };
  const auto root = std::max_element(
      own.begin(), own.end(),
      [&](const Candidate& left, const Candidate& right) { return weight(left) < weight(right); });
  if (root == own.end() || weight(*root) < worth(late) / 2 || weight(*root) > worth(late) * 3 / 2) return;
  late.evidence += fmt::format(". There: {}", root->finding.title);
  late.cause_on_rank = root->finding.cause;
  late.advice = root->finding.advice;
  late.places = root->finding.places;
  own.erase(root);
}

std::vector<Finding> find_all(const Job& job, std::vector<std::vector<Candidate>>& by_process) {
  const auto matters = [&](const Finding& finding) {
    return finding.cause->is_error || share_of(worth(finding), job.main_part().length()) >= kSmallestShare;
  };
  std::vector<Candidate> candidates;
  for (const Cause& cause : causes()) {
    std::optional<Candidate> candidate = cause.in_job != nullptr ? cause.in_job(job) : std::nullopt;
    if (!candidate) continue;
    candidate->finding.cause = &cause;
    candidate->finding.untraced_saving = candidate->finding.saving;
    if (!matters(candidate->finding)) continue;
    if (cause.echoes_a_process) merge_with_root(candidate->finding, by_process);
    candidates.push_back(std::move(*candidate));
  }
  std::map<std::string_view, std::vector<Candidate>> by_cause;
  for (std::vector<Candidate>& own : by_process) {
    for (Candidate& candidate : own) {
      if (!job.is_negligible(candidate.finding.process) || candidate.finding.cause->is_error)
        by_cause[candidate.finding.cause->name].push_back(std::move(candidate));
    }
  }
  for (auto& entry : by_cause) candidates.push_back(combine(job, entry.second));
  std::erase_if(candidates, [&](const Candidate& candidate) { return !matters(candidate.finding); });
  drop_symptoms(candidates);

  std::vector<Finding> findings;
  findings.reserve(candidates.size());
  for (Candidate& candidate : candidates) findings.push_back(std::move(candidate.finding));
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& left, const Finding& right) {
    return std::pair(left.standing, -worth_untraced(left)) <
           std::pair(right.standing, -worth_untraced(right));
  });
  put_roots_first(findings, std::identity(), worth_untraced);
  return findings;
}

void explain_saving_above_idle_time(Finding& finding, Time idle) {
  if (finding.saving.value_or(0) <= idle + idle / 50) return;
  finding.note = fmt::format("more than the GPU idles, since {}",
                             finding.cause->echoes_a_process ? "a collective that waits counts as busy"
                             : finding.shortens_gpu_work     ? "the fix shortens its work too"
                                                             : "more of its work would overlap");
}

}  // namespace

std::string Diagnosis::gain_of(const Finding& finding) const {
  // What remains of a run that is nearly all saving is too uncertain to divide by.
  constexpr double kLargestFactor = 8, kSafeFactor = 5;
  const Time wall = steady.wall - tracer_cost;
  const double factor = share_of(wall, std::max<Time>(wall - finding.untraced_saving.value_or(0), 1));
  if (factor > kLargestFactor) return fmt::format("over {}× faster", kSafeFactor);
  if (factor < 1.25)
    return fmt::format("{} {:.0f}% faster", finding.how_sure(), std::max(100 * (factor - 1), 1.0));
  return fmt::format("{} {:.1f}× faster", finding.how_sure(), factor);
}

Diagnosis diagnose(const Run& run) {
  const Trace& trace = run.trace;
  const Timeline& timeline = run.timeline();
  Progress progress("Looking for causes", static_cast<int64_t>(trace.processes.size()));
  const Job job(run);
  const Index main_process = run.main_process();
  Diagnosis diagnosis{.main_part = job.main_part(), .is_server = run.main_steps().are_requests()};
  std::vector<std::vector<Candidate>> candidates(trace.processes.size());
  std::vector<Time> tracer_costs(trace.processes.size());
  parallel_for(candidates.size(), [&](size_t index) {
    auto [tracer, standing] = weigh_candidates(*job.analyses()[index]);
    tracer_costs[index] = tracer.cost;
    if (index == main_process) diagnosis.cheaper_setting = tracer.cheaper_setting;
    candidates[index] = std::move(standing);
    progress.advance(1);
  });
  diagnosis.tracer_cost = job.saving(tracer_costs);
  const Interval steady = job.main_part().empty() ? trace.window.hull() : job.main_part().hull();
  const IntervalSet recorded =
      trace.processes.empty() ? trace.window : trace.window - trace.processes[main_process].holes;
  diagnosis.start_up = recorded.overlap({-kForever, steady.start});
  diagnosis.shut_down = recorded.overlap({steady.end, kForever});
  diagnosis.unrecorded = (trace.window - recorded - job.main_part()).length();
  in_parallel({[&] { diagnosis.findings = find_all(job, candidates); },
               [&] {
                 diagnosis.budgets = measure_budgets(trace, timeline, timeline.used_gpus, trace.window);
                 const bool same =
                     job.main_part().length() == trace.wall() && timeline.working_gpus == timeline.used_gpus;
                 diagnosis.steady =
                     same ? diagnosis.budgets
                          : measure_budgets(trace, timeline, timeline.working_gpus, job.main_part());
               }});
  for (Finding& finding : diagnosis.findings)
    explain_saving_above_idle_time(finding, diagnosis.steady.gpu_idle);
  decide_verdict(trace, timeline, diagnosis);
  for (const Finding& finding : diagnosis.findings) {
    if (!finding.headline.empty()) diagnosis.sentence.insert(0, finding.headline + " ");
  }
  if (diagnosis.verdict == Verdict::kGpuBound) add_outlook(*job.analyses()[main_process], diagnosis);
  return diagnosis;
}

}  // namespace gpuinject::analyze
