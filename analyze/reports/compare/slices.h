#pragma once

#include <optional>
#include <string>

#include "analyze/analysis/steps/steps.h"

namespace gpuinject::analyze {

// The stretches of a run that are each one sample of a comparison. One follows another without a gap, so that
// time between two marked steps is not lost.
class Slices {
 public:
  // The steady steps.
  static Slices of_steps(const Steps& steps);
  // One slice: what the filters select or, if they leave the time open, the GPU work of the main part.
  static Slices of_run(const Trace& trace, Interval main_part);

  size_t size() const { return host_.size() - 1; }
  double mean(int64_t total) const { return static_cast<double>(total) / static_cast<double>(size()); }

  // The slice whose calls are being made at `time`.
  std::optional<size_t> issuing(Time time) const;
  // A call's duration, less what of it belongs to start-up.
  Time duration_of(const Call& call) const {
    return std::max<Time>(call.end - std::max(call.start, start_up_end_), 0);
  }
  // Whether a range lies inside one slice, and is not itself the mark of one.
  bool is_part_of_one(Interval range, const std::string& name) const;

  // From when the slice before was done, on the host and on the GPU, until this one is. A request's
  // is its own time, since a server's wait for the next says nothing about its speed.
  Interval time_of(size_t slice) const {
    return {requests_.empty() ? done_[slice] : requests_[slice].host.start, done_[slice + 1]};
  }
  IntervalSet time() const;

 private:
  BigVector<Time> host_;  // both hold the boundaries, one more than there are slices
  BigVector<Time> done_;
  std::span<const Step> requests_;
  std::string mark_;
  Time start_up_end_ = -kForever;
  mutable size_t last_found_ = 0;
};

}  // namespace gpuinject::analyze
