#pragma once

#include "analyze/base/intervals.h"

namespace gpuinject::analyze {

// The least time that one part of a GPU needs for its work. The replay lets independent kernels overlap
// freely, which a full GPU would not, so this bounds its result.
class Capacity {
 public:
  // `measured` is cut to the replayed interval; `factor` is what the change makes of its length.
  void add(Interval measured, double share_of_gpu, double factor) {
    if (share_of_gpu == 0 || measured.length() <= 0) return;
    const double work = static_cast<double>(measured.length()) * share_of_gpu;
    measured_work_ += work;
    work_ += work * factor;
    busy_ += std::max<Time>(measured.end - std::max(measured.start, busy_until_), 0);
    busy_until_ = std::max(busy_until_, measured.end);
  }

  // Kernels that were seen to overlap are taken to go on doing so.
  Time least_time() const {
    return measured_work_ == 0
               ? 0
               : static_cast<Time>(work_ * std::min(1.0, static_cast<double>(busy_) / measured_work_));
  }

 private:
  double measured_work_ = 0;
  double work_ = 0;
  Time busy_ = 0;
  Time busy_until_ = -kForever;
};

struct GpuCapacity {
  Capacity multiprocessors, uploads, downloads;

  Time least_time() const {
    return std::max({multiprocessors.least_time(), uploads.least_time(), downloads.least_time()});
  }
};

}  // namespace gpuinject::analyze
