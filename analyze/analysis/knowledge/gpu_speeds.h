// How many times as fast a GPU runs large products once they reach its tensor cores in the best way.
#pragma once

#include "schema/records.h"

namespace gpuinject::analyze {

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

}  // namespace gpuinject::analyze
