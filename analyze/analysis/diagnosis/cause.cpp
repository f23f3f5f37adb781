#include "analyze/analysis/diagnosis/cause.h"

namespace gpuinject::analyze {

#define GPUINJECT_CAUSE(name) Cause name##_cause();
#include "analyze/analysis/causes/causes.inc"
#undef GPUINJECT_CAUSE

std::span<const Cause> causes() {
  static const Cause kCauses[] = {
#define GPUINJECT_CAUSE(name) name##_cause(),
#include "analyze/analysis/causes/causes.inc"
#undef GPUINJECT_CAUSE
  };
  return kCauses;
}

const Cause* find_cause(std::string_view name) {
  const auto found = std::ranges::find(causes(), name, &Cause::name);
  return found == causes().end() ? nullptr : &*found;
}

std::vector<std::string> cause_names() {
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

Interval Instances::typical() const {
  std::vector<Interval> sorted = kept_;
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](Interval left, Interval right) { return left.length() < right.length(); });
  return sorted.empty() ? Interval{} : sorted[sorted.size() / 2];
}

void Instances::describe(Finding& finding, const ProcessAnalysis& analysis) const {
  finding.count = count_;
  finding.concerned = total_;
  finding.process = analysis.index;
  finding.instance = typical();
}

Finding Instances::finding(const ProcessAnalysis& analysis) const {
  Finding finding;
  describe(finding, analysis);
  return finding;
}

}  // namespace gpuinject::analyze
