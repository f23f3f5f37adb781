#include "analyze/diagnosis/diagnosis.h"

#include <fmt/core.h>

#include <map>

#include "analyze/diagnosis/job.h"
#include "analyze/diagnosis/tracer_cost.h"
#include "analyze/diagnosis/verdict.h"
#include "analyze/diagnosis/weigh.h"
#include "analyze/output/units.h"
#include "analyze/support/parallel.h"
#include "analyze/support/progress.h"

namespace gpuinject::analyze {
namespace {

Time worth(const Finding& finding) { return finding.saving.value_or(finding.concerned); }

// One finding for a cause that several processes have: the worst one's words, and the saving for the whole
// job.
Suspect combine(const Job& job, std::vector<Suspect>& same_cause) {
  std::vector<Time> savings(job.subjects().size());
  int64_t count = 0;
  for (const Suspect& suspect : same_cause) {
    savings[suspect.finding.process] = suspect.finding.saving.value_or(0);
    count += suspect.finding.count;
  }
  Suspect combined = std::move(*std::max_element(
      same_cause.begin(), same_cause.end(),
      [](const Suspect& left, const Suspect& right) { return worth(left.finding) < worth(right.finding); }));
  Finding& finding = combined.finding;
  if (job.subjects().size() == 1) return combined;

  if (finding.saving) finding.saving = job.saving(savings);
  finding.title += fmt::format(
      " ({}{})", job.subjects()[finding.process]->process.label(),
      same_cause.size() > 1 ? fmt::format("; {} in {} processes", format_count(count), same_cause.size())
                            : "");
  finding.count = count;
  return combined;
}

// What a fix saves this process, or 0 if it saves the typical other one half as much.
Time saving_of_its_own(const Finding& finding, const std::vector<std::vector<Suspect>>& by_process) {
  std::vector<Time> others;
  for (Index process = 0; process < by_process.size(); ++process) {
    if (process == finding.process) continue;
    others.push_back(0);
    for (const Suspect& suspect : by_process[process])
      others.back() += suspect.finding.cause == finding.cause ? suspect.finding.saving.value_or(0) : 0;
  }
  std::sort(others.begin(), others.end());
  const Time saving = finding.saving.value_or(0);
  return others.empty() || 2 * others[(others.size() - 1) / 2] < saving ? saving : 0;
}

// A rank is late because of a problem that the others lack, so the two are one finding.
void explain_late_rank(Finding& late, std::vector<std::vector<Suspect>>& by_process) {
  std::vector<Suspect>& own = by_process[late.process];
  const auto weight = [&](const Suspect& suspect) { return saving_of_its_own(suspect.finding, by_process); };
  const auto root = std::max_element(own.begin(), own.end(), [&](const Suspect& left, const Suspect& right) {
    return weight(left) < weight(right);
  });
  if (root == own.end() || weight(*root) < worth(late) / 2 || weight(*root) > worth(late) * 3 / 2) return;
  late.evidence += fmt::format("; it has {}", root->finding.title);
  late.advice = root->finding.advice;
  late.places = root->finding.places;
  own.erase(root);
}

std::vector<Finding> find_all(const Job& job, std::vector<std::vector<Suspect>>& by_process) {
  const auto matters = [&](const Finding& finding) {
    return finding.cause == "failed_calls" ||
           share_of(worth(finding), job.focus().length()) >= kSmallestShare;
  };
  std::vector<Suspect> suspects;
  for (const Cause& cause : causes()) {
    std::optional<Suspect> suspect = cause.in_job != nullptr ? cause.in_job(job.subjects()) : std::nullopt;
    if (!suspect || !matters(suspect->finding)) continue;
    suspect->finding.cause = cause.name;
    if (cause.name == "late_rank") explain_late_rank(suspect->finding, by_process);
    suspects.push_back(std::move(*suspect));
  }
  std::map<std::string, std::vector<Suspect>> by_cause;
  for (std::vector<Suspect>& own : by_process) {
    for (Suspect& suspect : own) {
      if (!job.is_bystander(suspect.finding.process) || suspect.finding.cause == "failed_calls")
        by_cause[suspect.finding.cause].push_back(std::move(suspect));
    }
  }
  for (auto& entry : by_cause) suspects.push_back(combine(job, entry.second));
  std::erase_if(suspects, [&](const Suspect& suspect) { return !matters(suspect.finding); });
  drop_symptoms(suspects);

  std::vector<Finding> findings;
  findings.reserve(suspects.size());
  for (Suspect& suspect : suspects) findings.push_back(std::move(suspect.finding));
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& left, const Finding& right) {
    return std::pair(left.cause == "failed_calls", worth(left)) >
           std::pair(right.cause == "failed_calls", worth(right));
  });
  return findings;
}

}  // namespace

Diagnosis diagnose(const Trace& trace, const Timeline& timeline) {
  Progress progress("Looking for causes", static_cast<int64_t>(trace.processes.size()));
  Job job(trace, timeline);
  Diagnosis diagnosis{.main_process = job.busiest()};
  std::vector<std::vector<Suspect>> suspects(trace.processes.size());
  std::vector<Time> tracer_costs(trace.processes.size());
  parallel_for(suspects.size(), [&](size_t index) {
    tracer_costs[index] = estimate_tracer_cost(*job.subjects()[index]);
    suspects[index] = weigh_suspects(*job.subjects()[index], tracer_costs[index]);
    progress.advance(1);
  });
  diagnosis.tracer_cost = job.saving(tracer_costs);
  const Interval steady = job.focus().hull();
  diagnosis.start_up = trace.window.overlap({-kForever, steady.start});
  diagnosis.shut_down = trace.window.overlap({steady.end, kForever});
  in_parallel({[&] { diagnosis.findings = find_all(job, suspects); },
               [&] {
                 diagnosis.budgets = measure_budgets(trace, timeline, trace.window);
                 const bool same = job.focus().length() == trace.wall();
                 diagnosis.steady = same ? diagnosis.budgets : measure_budgets(trace, timeline, job.focus());
               }});
  decide_verdict(trace, timeline, job.focus(), diagnosis);
  diagnosis.steps = job.take_steps();
  return diagnosis;
}

}  // namespace gpuinject::analyze
