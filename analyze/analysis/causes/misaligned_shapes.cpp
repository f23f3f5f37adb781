// An odd dimension sends a product to a fallback kernel.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/analysis/knowledge/gpu_speeds.h"
#include "analyze/analysis/knowledge/operator_facts.h"
#include "analyze/base/safe_text.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool is_misaligned_product(const KernelFacts& kernel) {
  return kernel.role == Role::kProduct && kernel.is_misaligned;
}

// The odd sizes of the products, with the time of those that have each.
void add_odd_sizes(const Origin& origin, int64_t multiple, Time time, std::map<int64_t, Time>& sizes) {
  const auto factors = factors_of(origin);
  if (!factors) return;
  const auto& [left, right] = *factors;
  for (const int64_t size : std::set{left.sizes.end()[-2], left.sizes.back(), right.sizes.back()}) {
    if (size % multiple != 0) sizes[size] += time;
  }
}

// A size that only some of the products have, such as the rows of a batch, is not what sends all to the
// fallback.
void name_odd_size(const ProcessAnalysis& analysis, const FasterWork& work, int64_t multiple,
                   Finding& finding) {
  constexpr int64_t kPadding = 64;
  std::map<int64_t, Time> sizes;
  for (const auto& [origin, tally] : work.by_origin())
    add_odd_sizes(analysis.trace.origin(origin), multiple, tally.time(), sizes);
  std::erase_if(sizes, [&](const auto& size) {
    return share_of(size.second, work.total()) < kShareInside || size.first > INT32_MAX;
  });
  if (sizes.empty()) return;
  std::vector<std::string> odd;
  std::vector<std::string> padded;
  for (const auto& [size, time] : sizes) {
    const int64_t step = size < kPadding * multiple ? multiple : kPadding;
    odd.push_back(std::to_string(size));
    padded.push_back(std::to_string((size + step - 1) / step * step));
  }
  finding.advice = fmt::format("{} {} not a multiple of {}; pad {} to {}", joined(odd, " and "),
                               odd.size() > 1 ? "are" : "is", multiple, odd.size() > 1 ? "them" : "it",
                               joined(padded, " and "));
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
  const int64_t multiple = example.data_type == "tf32" ? 4 : 8;
  Candidate candidate = work.candidate(
      {.is_floor = !speeds.is_measured,
       .title = fmt::format("A dimension that is no multiple of {} slows matrix products", multiple),
       .evidence = fmt::format("{} in fallback kernels that load {} at a time, such as {}",
                               work.time_and_rate(), counted(example.alignment, "element"),
                               analysis.trace.name_of(work.example()).short_name),
       .assumption = "the padding is masked or ignored, and the tensors are not slices at an odd offset",
       .reason = "an odd dimension sends its matrix products to slow kernels"},
      {"misaligned_shapes"});
  name_odd_size(analysis, work, multiple, candidate.finding);
  return candidate;
}

}  // namespace

Cause misaligned_shapes_cause() {
  return {.name = "misaligned_shapes",
          .in_process = find_misaligned_shapes,
          .checks = "alignment",
          .needs_roles = true};
}

}  // namespace gpuinject::analyze
