// To add a cause: write causes/NAME.cpp, add a line to causes.inc, and test it with a slow and a fixed
// program.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analyze/diagnosis/subject.h"

namespace gpuinject::analyze {

// What a cause found, before the replay has said what it is worth.
struct Suspect {
  Finding finding;
  std::optional<Change> fix;  // empty where the trace cannot tell what a fix would do

  // Other causes that are only this one's symptoms, and are dropped if it stands.
  std::vector<std::string_view> explains;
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
  // Sets the finding's count, concerned time and instance.
  Finding finding(const Subject& subject) const;

 private:
  int64_t count_ = 0;
  Time total_ = 0;
  Time stride_ = 1;
  std::vector<Interval> kept_;
};

struct Cause {
  std::string_view name;
  // One of these is set. The second sees all processes at once.
  std::optional<Suspect> (*in_process)(const Subject&) = nullptr;
  std::optional<Suspect> (*in_job)(std::span<const Subject* const>) = nullptr;
  // Where two fixes save the same time, the one that is more specific, or more likely to be possible, is the
  // finding. Savings are weighed by this when they compete.
  double preference = 1;
};

std::span<const Cause> causes();

#define GPUINJECT_CAUSE_IN_PROCESS(name, preference) \
  std::optional<Suspect> find_##name(const Subject& subject);
#define GPUINJECT_CAUSE_IN_JOB(name) \
  std::optional<Suspect> find_##name(std::span<const Subject* const> subjects);
#include "analyze/diagnosis/causes.inc"
#undef GPUINJECT_CAUSE_IN_PROCESS
#undef GPUINJECT_CAUSE_IN_JOB

}  // namespace gpuinject::analyze
