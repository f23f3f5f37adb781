#include "analyze/analysis/steps/typical.h"

#include "analyze/analysis/thresholds.h"
#include "analyze/base/statistics.h"

namespace gpuinject::analyze {

Quartiles quartiles_of(std::span<const Step> instances) {
  BigVector<Time> times;
  for (const Step& instance : instances) times.push_back(instance.time.length());
  const size_t last = times.size() - 1;
  return {nth_smallest(times, (last + 3) / 4), median(times, Middle::kLower),
          nth_smallest(times, last * 3 / 4), nth_smallest(times, last)};
}

std::vector<Step> typical_of(std::span<const Step> instances) {
  if (instances.empty()) return {};
  const Quartiles quartiles = quartiles_of(instances);
  std::vector<const Step*> middle;
  for (const Step& instance : instances) {
    const Time time = instance.time.length();
    if (time >= std::min(quartiles.lower, quartiles.median) && time <= quartiles.median)
      middle.push_back(&instance);
  }
  std::vector<Step> typical;
  const size_t count = std::min(middle.size(), kTypicalInstances);
  for (size_t index = 0; index < count; ++index) typical.push_back(*middle[index * middle.size() / count]);
  return typical;
}

}  // namespace gpuinject::analyze
