// How fast GPUs run large products.
#pragma once

#include <algorithm>

#include "schema/records.h"

namespace gpuinject::analyze {

// How many times as fast they are once they reach the tensor cores in the best way.
struct TensorSpeeds {
  double over_float32 = 1;     // with TF32, or with float16 where the GPU has no TF32
  double over_misaligned = 1;  // against the kernel that loads one element at a time
  bool has_tf32 = false;
  bool is_measured = false;  // else they are floors: about half of what the data sheet promises
};

inline TensorSpeeds tensor_speeds(const schema::Device& gpu) {
  // Turing's GTX cards have no tensor cores, and AMD's numbers mean something else.
  const auto is_named = [&](const char* word) { return gpu.name.find(word) != std::string::npos; };
  if (is_named("GTX") || is_named("AMD")) return {};
  switch (gpu.compute_major) {
    case 7:
      return {3, 1.5};
    case 8:
      return {gpu.compute_minor == 0 ? 4 : 1.2, 1.5, true};
    case 9:
      // The H20 has a small part of the tensor cores of the other Hopper GPUs.
      return gpu.name.ends_with("H20") ? TensorSpeeds{1.2, 1.2, true} : TensorSpeeds{6.5, 5, true, true};
    case 10:
      return {6, 3, true};
    default:
      return gpu.compute_major > 10 ? TensorSpeeds{1.2, 1.5, true} : TensorSpeeds{};
  }
}

// The dense FLOP/s of its tensor cores at the boost clock, as data sheets give them. 0 where unknown.
inline double peak_flops(const schema::Device& gpu, std::string_view type) {
  struct Generation {
    int capability;
    double half_flops_a_clock;  // of one multiprocessor
    double gigahertz;
  };
  constexpr Generation kGenerations[] = {{70, 1024, 1.53},  {75, 1024, 1.59}, {80, 2048, 1.41},
                                         {86, 1024, 1.74},  {89, 1024, 2.52}, {90, 4096, 1.83},
                                         {100, 8192, 1.86}, {120, 1024, 2.6}};
  const auto* known =
      std::ranges::find(kGenerations, gpu.compute_major * 10 + gpu.compute_minor, &Generation::capability);
  const TensorSpeeds speeds = tensor_speeds(gpu);
  if (known == std::end(kGenerations) || speeds.over_float32 == 1 || gpu.name.ends_with("H20")) return 0;
  const double of_half = type == "f16" || type == "bf16"          ? 1
                         : type == "f32" && speeds.has_tf32       ? 0.5
                         : type == "s8" || type.starts_with("f8") ? 2
                                                                  : 0;
  // These sum in float32 at half the rate.
  const double of_full = gpu.name.find("GeForce") != std::string::npos ? 0.5 : 1;
  return known->half_flops_a_clock * known->gigahertz * 1e9 * of_half * of_full *
         static_cast<double>(std::max<int64_t>(gpu.multiprocessors, 0));
}

}  // namespace gpuinject::analyze
