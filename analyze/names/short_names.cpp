#include "analyze/names/short_names.h"

namespace gpuinject::analyze {

std::vector<std::string> short_kernel_names(std::span<const std::string> names) {
  return {names.begin(), names.end()};
}

}  // namespace gpuinject::analyze
