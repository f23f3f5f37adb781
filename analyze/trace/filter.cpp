#include "analyze/trace/filter.h"

#include <fmt/core.h>

namespace gpuinject::analyze {

std::vector<std::string> Filter::words() const {
  std::vector<std::string> words;
  if (!range.empty()) words.push_back("--range=" + range);
  if (start_ns) words.push_back(fmt::format("--start={}ns", *start_ns));
  if (end_ns) words.push_back(fmt::format("--end={}ns", *end_ns));
  if (pid) words.push_back(fmt::format("--pid={}", *pid));
  if (rank) words.push_back(fmt::format("--rank={}", *rank));
  if (device) words.push_back(fmt::format("--device={}", *device));
  if (!kernel.empty()) words.push_back("--kernel=" + kernel);
  return words;
}

}  // namespace gpuinject::analyze
