// An odd dimension sends a product to a fallback kernel.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/analysis/knowledge/gpu_speeds.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool is_misaligned_product(const KernelFacts& kernel) {
  return kernel.role == Role::kProduct && kernel.is_misaligned;
}

std::optional<Candidate> find_misaligned_shapes(const ProcessAnalysis& analysis) {
  if (!analysis.matters(analysis.time_of(is_misaligned_product))) return {};
  const TensorSpeeds speeds = tensor_speeds(analysis.trace.gpus[analysis.main_gpu()].properties);
  const bool converts_layouts =
      analysis.time_of([](const KernelFacts& one) { return one.has(kForConvolution); }) > 0;
  FasterWork work(analysis);
  analysis.for_each_operation([&](Index index, const Operation& kernel) {
    const KernelFacts& facts = analysis.facts.of(kernel);
    if (!is_misaligned_product(facts) || kernel.duration() <= kShortestProduct) return;
    // cuDNN runs a 1×1 convolution of NCHW data as a batch of products over the pixels, which nobody can pad.
    if (converts_layouts && analysis.trace.configs[kernel.config].launch.grid_z > 1) return;
    // Each doubling of the width of a load halves what is left to gain.
    const int bytes_loaded = facts.alignment * (facts.data_type == "tf32" ? 4 : 2);
    work.add(index, std::max(1 / (1 + (speeds.over_misaligned - 1) * 2 / bytes_loaded),
                             share_of(kShortestProduct, kernel.duration())));
  });
  if (work.empty()) return {};

  const KernelFacts& example = analysis.facts.of(work.example());
  return work.candidate(
      {.is_floor = !speeds.is_measured,
       .title = fmt::format("A dimension that is no multiple of {} slows matrix products",
                            example.data_type == "tf32" ? 4 : 8),
       .evidence = fmt::format("{} in fallback kernels that load {} at a time, such as {}", work.time_taken(),
                               counted(example.alignment, "element"),
                               analysis.trace.name_of(work.example()).short_name),
       .assumption = "the padding is masked or ignored, and the tensors are not slices at an odd offset",
       .reason = "an odd dimension sends its matrix products to slow kernels"},
      {"misaligned_shapes"});
}

}  // namespace

Cause misaligned_shapes_cause() {
  return {.name = "misaligned_shapes",
          .in_process = find_misaligned_shapes,
          .checks = "alignment",
          .needs_roles = true};
}

}  // namespace gpuinject::analyze
