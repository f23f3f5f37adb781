// The processes of a run, taken together.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "analyze/analysis/diagnosis/process_analysis.h"

namespace gpuinject::analyze {

class Job {
 public:
  explicit Job(const Run& run);

  const Run& run;

  std::span<const ProcessAnalysis* const> analyses() const { return analyses_; }

  // Whether it does so little GPU work that its idle time and its savings do not count for the job.
  bool is_negligible(Index process) const { return negligible_[process]; }
  // The union of the main parts of the other processes.
  const IntervalSet& main_part() const { return main_part_; }

  // Where the working processes follow each other: the stretches in which one has ended and the next is not
  // yet under way.
  const IntervalSet& restarts() const { return restarts_; }
  // How much sooner the job ends if each process takes this much less.
  Time saving(const std::vector<Time>& savings) const;

 private:
  void find_restarts();

  std::vector<std::unique_ptr<ProcessAnalysis>> owned_;
  std::vector<const ProcessAnalysis*> analyses_;
  IntervalSet main_part_;
  IntervalSet restarts_;

  std::vector<bool> negligible_;
  Index slowest_rank_ = kNone;  // in a job joined by collectives, the rank that waits least in them
};

}  // namespace gpuinject::analyze
