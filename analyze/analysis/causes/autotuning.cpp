// cuDNN or Triton tries kernels for each new shape.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/cause.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

std::optional<Candidate> find_autotuning(const ProcessAnalysis& analysis) {
  const IntervalSet tuning = analysis.host.tuning & analysis.main_part;
  if (tuning.empty()) return {};

  Edits fix(analysis.process);
  fix.remove_host_time(tuning);
  PlaceTally places(analysis.places);
  int64_t launches = 0;
  analysis.for_each_call([&](Index index, const Call& call) {
    if (!tuning.contains(call.start)) return;
    fix.edit_call(index, Edits::kNoCall);
    if (call.first_operation == kNone) return;
    fix.edit_operation(call.first_operation, Edits::kRemoved);
    places.add_call(analysis.process, index, call.duration());
    ++launches;
  });
  Instances episodes;
  for (const Interval episode : tuning) episodes.add(episode);
  const bool is_cudnn = 2 * (analysis.host.cudnn_searches & tuning).length() > tuning.length();
  Finding finding = episodes.finding(analysis);
  finding.title =
      fmt::format("{} tries out kernels {}{}", is_cudnn ? "cuDNN's benchmark" : "An autotuner",
                  counted(episodes.count(), "time"), analysis.steps.is_main_loop ? " after warm-up" : "");
  finding.places = places.places();
  finding.evidence =
      fmt::format("{} and {}, for a shape that it has not seen", format_duration(episodes.mean()),
                  counted(launches / episodes.count(), "launch", "launches"));
  finding.advice = analysis.advice({is_cudnn ? "autotuning.cudnn" : "autotuning"}, finding.places);
  finding.assumption = "the kernel that is chosen without a search is about as quick";
  finding.verdict = Verdict::kHostBound;
  finding.reason = "the host tries out kernels for each new shape";
  return Candidate{std::move(finding), std::move(fix)};
}

}  // namespace

Cause autotuning_cause() {
  return {.name = "autotuning",
          .parent = "repeated_setup",
          .in_process = find_autotuning,
          .preference = kFixOfAlgorithm};
}

}  // namespace gpuinject::analyze
