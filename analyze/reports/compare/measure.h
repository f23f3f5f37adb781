#pragma once

#include <algorithm>
#include <cstddef>

namespace gpuinject::analyze {

// An amount in a step, or in the whole run, and how far the steps agree on it.
struct Measure {
  double mean = 0;
  double variance = 0;  // of the mean; 0 with a single sample

  Measure& operator+=(const Measure& other) {
    mean += other.mean;
    variance += other.variance;
    return *this;
  }
};

// Sums amounts step by step. Steps that get none count as 0.
class StepSums {
 public:
  // Amounts of one step must come together, or they count as different steps in the variance.
  void add(size_t step, double amount) {
    if (step != step_) squares_ += current_ * current_;
    current_ = (step == step_ ? current_ : 0) + amount;
    step_ = step;
    sum_ += amount;
  }

  Measure over(size_t steps) const {
    const auto count = static_cast<double>(steps);
    const double mean = sum_ / count;
    const double deviations = std::max(squares_ + current_ * current_ - sum_ * mean, 0.0);
    return {mean, steps > 1 ? deviations / (count - 1) / count : 0};
  }

 private:
  size_t step_ = 0;
  double current_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

}  // namespace gpuinject::analyze
