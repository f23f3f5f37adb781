// Float32 products or convolutions run on the ordinary cores.
#include <fmt/core.h>

#include "analyze/analysis/diagnosis/faster_work.h"
#include "analyze/analysis/knowledge/gpu_speeds.h"
#include "analyze/base/units.h"

namespace gpuinject::analyze {
namespace {

bool is_plain_float32(const KernelFacts& kernel) {
  return (kernel.role == Role::kProduct || kernel.role == Role::kConvolution) &&
         kernel.uses_tensor_cores == false && !kernel.has(kAuxiliary) &&
         (kernel.data_type == "float32" || kernel.data_type == "complex64");
}

// Where much of a role's time is in TF32 already, the library chose the plain kernels for the rest.
bool lacks_tf32(const ProcessAnalysis& analysis, Role role) {
  const Time tf32 =
      analysis.time_of([&](const KernelFacts& one) { return one.role == role && one.data_type == "tf32"; });
  const Time plain =
      analysis.time_of([&](const KernelFacts& one) { return one.role == role && is_plain_float32(one); });
  return share_of(tf32, tf32 + plain) < kShareThatShowsTf32;
}

std::optional<Candidate> find_no_tensor_cores(const ProcessAnalysis& analysis) {
  if (!analysis.matters(analysis.time_of(is_plain_float32))) return {};
  const schema::Device& gpu = analysis.trace.gpus[analysis.main_gpu()].properties;
  const TensorSpeeds speeds = tensor_speeds(gpu);
  if (speeds.over_float32 == 1) return {};
  const bool products = lacks_tf32(analysis, Role::kProduct);
  const bool convolutions = lacks_tf32(analysis, Role::kConvolution);
  FasterWork work(analysis);
  Time convolving = 0;
  analysis.for_each_operation([&](Index index, const Operation& kernel) {
    const KernelFacts& facts = analysis.facts.of(kernel);
    if (!is_plain_float32(facts) || kernel.duration() <= kShortestProduct) return;
    // Winograd's and Fourier's convolutions are a transform and then a product.
    const KernelFacts before = analysis.facts_of(analysis.before(index));
    const bool convolves = facts.role == Role::kConvolution ||
                           (before.role == Role::kConvolution && before.has(kForConvolution));
    if (convolves ? !convolutions : !products || facts.data_type != "float32") return;
    const bool is_narrow = facts.shortest_tile_side > 0 && facts.shortest_tile_side <= kNarrowTile;
    const double part = convolves ? kGainOfConvolutions : is_narrow ? kGainOfNarrowProducts : 1;
    work.add(index, std::max(1 / (1 + part * (speeds.over_float32 - 1)),
                             share_of(kShortestProduct, kernel.duration())));
    convolving += convolves ? kernel.duration() : 0;
  });
  if (work.empty()) return {};

  const bool mostly_convolves = 2 * convolving > work.total();
  const char* const what = mostly_convolves ? "convolutions" : "matrix products";
  const char* const type = speeds.has_tf32 ? "TF32" : "float16";
  return work.candidate(
      {.is_floor = !speeds.is_measured,
       .title = fmt::format("Float32 {} run without tensor cores", what),
       .evidence =
           fmt::format("{}; in {} this GPU runs large ones {} {:g} times as fast", work.time_and_rate(), type,
                       speeds.is_measured ? "about" : "at least", speeds.over_float32),
       .assumption = speeds.has_tf32 ? "10 bits of mantissa in the factors are enough; sums stay in float32"
                                     : "the precision and range of float16 are enough; this GPU has no TF32",
       .reason = fmt::format("its float32 {} do not use its tensor cores", what)},
      {!speeds.has_tf32   ? "no_tensor_cores.half"
       : mostly_convolves ? "no_tensor_cores.convolution"
                          : "no_tensor_cores"});
}

}  // namespace

Cause no_tensor_cores_cause() {
  return {.name = "no_tensor_cores",
          .in_process = find_no_tensor_cores,
          .checks = "tensor cores",
          .needs_roles = true};
}

}  // namespace gpuinject::analyze
