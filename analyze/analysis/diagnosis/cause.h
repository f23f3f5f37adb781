// To add a cause: write causes/NAME.cpp, add a line to causes.inc, and test it with a slow and a fixed
// program.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analyze/analysis/diagnosis/job.h"

namespace gpuinject::analyze {

// What a cause found, before the replay has said what it is worth.
struct Candidate {
  Finding finding;
  std::optional<Edits> fix;  // empty where the trace cannot tell what a fix would do

  // For a pattern that healthy programs have too: the share of the time that its fix must save.
  double least_share = kSmallestShare;
};

// Keeps a typical instance, rather than the first or the worst, of what a finding counts.
class Instances {
 public:
  void add(Interval time);
  int64_t count() const { return count_; }
  Time total() const { return total_; }
  Time mean() const { return count_ == 0 ? 0 : total_ / count_; }
  // The instance that an average nanosecond of the total falls in.
  Interval typical() const;
  // Sets the finding's count, concerned time and instance.
  void describe(Finding& finding, const ProcessAnalysis& analysis) const;
  Finding finding(const ProcessAnalysis& analysis) const;

 private:
  int64_t count_ = 0;
  Time total_ = 0;
  Time stride_ = 1;
  std::vector<Interval> kept_;
};

}  // namespace gpuinject::analyze
