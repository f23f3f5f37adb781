#include "analyze/diagnosis/cause.h"

namespace gpuinject::analyze {

std::span<const Cause> causes() {
  static constexpr Cause kCauses[] = {
#define GPUINJECT_CAUSE_IN_PROCESS(name, preference) {#name, find_##name, nullptr, preference},
#define GPUINJECT_CAUSE_IN_JOB(name) {#name, nullptr, find_##name},
#include "analyze/diagnosis/causes.inc"
#undef GPUINJECT_CAUSE_IN_PROCESS
#undef GPUINJECT_CAUSE_IN_JOB
  };
  return kCauses;
}

std::vector<std::string> all_causes() {
  std::vector<std::string> names;
  for (const Cause& cause : causes()) names.emplace_back(cause.name);
  return names;
}

// Samples are spaced evenly over the total time. Every nth instance could miss the one long one in each step.
void Instances::add(Interval time) {
  constexpr size_t kMostKept = 128;
  total_ += time.length();
  ++count_;
  while (std::ssize(kept_) * stride_ <= total_) {
    kept_.push_back(time);
    if (kept_.size() < kMostKept) continue;
    for (size_t index = 0; index < kMostKept / 2; ++index) kept_[index] = kept_[2 * index];
    kept_.resize(kMostKept / 2);
    stride_ *= 2;
  }
}

// The instance that an average nanosecond of the total falls in.
Finding Instances::finding(const Subject& subject) const {
  std::vector<Interval> sorted = kept_;
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](Interval left, Interval right) { return left.length() < right.length(); });
  Finding finding{.count = count_, .concerned = total_, .process = subject.index};
  if (!sorted.empty()) finding.instance = sorted[sorted.size() / 2];
  return finding;
}

}  // namespace gpuinject::analyze
