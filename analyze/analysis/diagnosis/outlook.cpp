#include "analyze/analysis/diagnosis/outlook.h"

#include <fmt/core.h>

#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"
#include "analyze/model/completeness.h"

namespace gpuinject::analyze {
namespace {

std::string describe_longest_kernel(const ProcessAnalysis& analysis, bool has_answer) {
  const auto longest = std::ranges::max_element(analysis.time_by_name);
  if (longest == analysis.time_by_name.end()) return "";
  const auto index = static_cast<Index>(longest - analysis.time_by_name.begin());
  const OperationName& name = analysis.trace.operation_names[index];
  const double share = std::min(share_of(*longest, analysis.wall), 1.0);
  if (name.kind != OperationKind::kKernel || name.communicates) return "";
  // Beside a large finding, only a long kernel of the user's own is worth a word, unless the finding is about
  // it.
  const std::optional<KernelLimit>& limit = analysis.limits[index];
  if (has_answer && (share < kDominantShare || analysis.facts.of_kernel(index).library != nullptr ||
                     (limit && limit->has_poor_access())))
    return "";
  const std::string subject = fmt::format("{} ({} of the time)", name.short_name, format_share(share));
  if (limit) {
    const std::string use = fmt::format("{} of the GPU's {}", format_share(limit->nearest), limit->busiest);
    if (limit->is_at_roof())
      return fmt::format("{} is at its roof: it uses {}, so only less work can shorten it.", subject, use);
    if (limit->nearest >= kFarFromRoof && !limit->has_poor_access())
      return fmt::format("{} uses {}, the most of any unit.", subject, use);
    return fmt::format("{} is far from every roof, at {} occupancy: it waits, {}.", subject,
                       format_share(limit->shares[schema::kWarps]),
                       limit->has_poor_access() ? "for scattered memory accesses"
                                                : "as for barriers, atomics or earlier results");
  }
  const bool asked = has_counters(analysis.trace) ||
                     std::ranges::count(analysis.process.notes, "counters_unavailable", &Note::code) > 0;
  if (asked || share < kDominantShare || analysis.facts.of_kernel(index).role != Role::kOther) return "";
  return fmt::format("To see what limits {}, run again with: gpuanalyze run --counters", subject);
}

}  // namespace

void add_outlook(const ProcessAnalysis& analysis, Diagnosis& diagnosis) {
  const std::vector<Finding>& findings = diagnosis.findings;
  const auto is_slowdown = [](const Finding& finding) { return finding.standing == Standing::kSlowdown; };
  const auto is_decisive = [&](const Finding& finding) {
    return is_slowdown(finding) && share_of(finding.saving.value_or(0), analysis.wall) >= kDecisiveShare;
  };
  diagnosis.longest_kernel = describe_longest_kernel(analysis, std::ranges::any_of(findings, is_decisive));
  if (std::ranges::any_of(findings, is_slowdown)) return;
  // Libraries' kernels are judged by their names, which tell nothing of the user's own.
  const bool has_known_kernels =
      analysis.matters(analysis.time_of([](const KernelFacts& one) { return one.role != Role::kOther; }));
  std::vector<std::string> checks;
  for (const Cause& cause : causes()) {
    if (!cause.checks.empty() && (has_known_kernels || !cause.needs_roles)) checks.emplace_back(cause.checks);
  }
  if (!analysis.process.counter_samples.empty()) checks.emplace_back("memory accesses");
  if (!analysis.process.gpu_states.empty()) checks.emplace_back("clocks");
  diagnosis.checked = fmt::format("Checked, with little to gain: {}.", joined(checks, ", "));
  const double unknown = share_of(
      analysis.time_of([](const KernelFacts& one) { return one.role == Role::kOther; }), analysis.wall);
  const double communication =
      share_of(analysis.time_of([](const KernelFacts& one) { return one.role == Role::kCommunication; }),
               analysis.wall);
  if (communication >= kDominantShare)
    diagnosis.checked += fmt::format(" Collectives run {} of the time: see ranks.",
                                     format_share(std::min(communication, 1.0)));
  if (unknown >= kDominantShare && has_whole_graphs(analysis.trace))
    diagnosis.checked += fmt::format(" But the kernels in whole graphs were not: {}.", kHowToSeeInGraphs);
  else if (has_known_kernels && unknown >= kDominantShare)
    diagnosis.checked += fmt::format(" But {} of the time is in work whose name tells nothing.",
                                     format_share(std::min(unknown, 1.0)));
}

}  // namespace gpuinject::analyze
