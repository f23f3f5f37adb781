// The processes of a run, taken together.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "analyze/diagnosis/subject.h"

namespace gpuinject::analyze {

// A process or a GPU with this many times less work than the busiest is a bystander.
inline constexpr Time kBystanderRatio = 50;

class Job {
 public:
  Job(const Trace& trace, const Timeline& timeline);

  std::span<const Subject* const> subjects() const { return subjects_; }
  std::vector<Steps> take_steps();
  // Its idle time and its savings do not count for the job.
  bool is_bystander(Index process) const { return bystanders_[process]; }
  // The union of the focuses of the other processes.
  const IntervalSet& focus() const { return focus_; }
  Index busiest() const { return busiest_; }

  // How much sooner the job ends if each process takes this much less.
  Time saving(const std::vector<Time>& savings) const;

 private:
  Places places_;
  std::vector<std::unique_ptr<Subject>> owned_;
  std::vector<const Subject*> subjects_;
  IntervalSet focus_;
  Index busiest_;
  std::vector<bool> bystanders_;
  Index pacemaker_ = kNone;  // in a job joined by collectives, the rank that waits least in them
};

}  // namespace gpuinject::analyze
