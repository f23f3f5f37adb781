// Tensors are transposed before and after each convolution.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool transposes(const KernelFacts& kernel) {
  return kernel.role == Role::kLayoutChange && kernel.has(kForConvolution);
}

std::optional<Candidate> find_layout_conversion(const ProcessAnalysis& analysis) {
  if (!analysis.matters(analysis.time_of(transposes))) return {};
  FasterWork work(analysis);
  analysis.for_each_operation([&](Index index, const Operation& kernel) {
    if (transposes(analysis.facts.of(kernel))) work.add(index, 0);
  });
  const bool is_mixed =
      analysis.time_of([](const KernelFacts& kernel) { return kernel.has(kChannelsFirst); }) > 0;
  Candidate candidate = work.candidate(
      {.is_floor = true,
       .title = fmt::format("Convolutions transpose their tensors {}{}", counted(work.count(), "time"),
                            analysis.per_step(work.count())),
       .evidence =
           fmt::format("{} from NCHW to the NHWC that tensor cores need, and back", work.time_taken()),
       .assumption = "every layer takes that layout; batch norm and pooling then often gain as much again",
       .reason = "it transposes tensors around each convolution"},
      {is_mixed ? "layout_conversion.mixed" : "layout_conversion"});
  // The transposes would only move to the layers that need the channels first.
  if (is_mixed) {
    candidate.fix.reset();
    candidate.finding.assumption.clear();
  }
  return candidate;
}

}  // namespace

Cause layout_conversion_cause() {
  return {.name = "layout_conversion",
          .in_process = find_layout_conversion,
          .checks = "layouts",
          .needs_roles = true};
}

}  // namespace gpuinject::analyze
