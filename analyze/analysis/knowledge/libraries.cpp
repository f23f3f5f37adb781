#include <fnmatch.h>

#include <string>

#include "analyze/analysis/knowledge/library.h"

namespace gpuinject::analyze {

bool matches(Patterns patterns, std::string_view text) {
  const std::string subject(text);
  for (std::string pattern; !patterns.empty();
       patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()))) {
    pattern = patterns.substr(0, patterns.find(' '));
    if (fnmatch(pattern.c_str(), subject.c_str(), 0) == 0) return true;
  }
  return false;
}

std::span<const Library> libraries() {
  using enum Role;
  // clang-format off
  static const Library kLibraries[] = {
#include "analyze/analysis/knowledge/transformers.inc"
#include "analyze/analysis/knowledge/timm.inc"
#include "analyze/analysis/knowledge/lightning.inc"
#include "analyze/analysis/knowledge/attention_libraries.inc"
#include "analyze/analysis/knowledge/pytorch.inc"
#include "analyze/analysis/knowledge/triton.inc"
#include "analyze/analysis/knowledge/jax.inc"
#include "analyze/analysis/knowledge/numba.inc"
#include "analyze/analysis/knowledge/cupy.inc"
#include "analyze/analysis/knowledge/julia.inc"
#include "analyze/analysis/knowledge/mpi.inc"
#include "analyze/analysis/knowledge/python.inc"
#include "analyze/analysis/knowledge/cudnn.inc"
#include "analyze/analysis/knowledge/cublas.inc"
#include "analyze/analysis/knowledge/cuda.inc"
  };
  // clang-format on
  return kLibraries;
}

}  // namespace gpuinject::analyze
