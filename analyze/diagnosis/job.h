// The processes of a run, taken together.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "analyze/diagnosis/subject.h"

namespace gpuinject::analyze {

class Job {
 public:
  Job(const Trace& trace, const Timeline& timeline);

  std::span<const Subject* const> subjects() const { return subjects_; }
  std::vector<Steps> take_steps();
  // The union of the focuses of the processes that gave the GPU work.
  const IntervalSet& focus() const { return focus_; }
  Index busiest() const { return busiest_; }

  // How much sooner the job ends if each process takes this much less.
  Time saving(const std::vector<Time>& savings) const;

 private:
  Places places_;
  std::vector<std::unique_ptr<Subject>> owned_;
  std::vector<const Subject*> subjects_;
  IntervalSet focus_;
  Index busiest_ = 0;
  Index pacemaker_ = kNone;  // in a job joined by collectives, the rank that waits least in them
};

}  // namespace gpuinject::analyze
