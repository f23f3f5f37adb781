// Decides when PyTorch's operators are observed, which can nearly double an eager step.
//
// A window stays open until its launches have repeated, which takes about two steps. One opens when recording
// starts, at kernels in an order that no window has seen, and at growing intervals. All are paid from an
// allowance that grows by a two-hundredth of the time that passes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <unordered_set>

#include "inject/support/clock.h"

namespace gpuinject::inject {

class OperatorSampler {
 public:
  explicit OperatorSampler(int64_t longest_interval_ns) : longest_interval_ns_(longest_interval_ns) {}

  bool is_due(int64_t now_ns) { return now_ns >= due_ns_ && can_afford(now_ns); }
  bool can_afford(int64_t now_ns) {
    allowance_ns_ = std::min(allowance_ns_ + (now_ns - earned_until_ns_) / kTimePerAllowance, kAllowanceNs);
    earned_until_ns_ = now_ns;
    return allowance_ns_ >= kAllowanceNs / 2;
  }

  // Takes a launch in the window: what identifies it, unless its origin could not be told. `cost_ns` is that
  // of the window so far. False when the window has seen enough.
  bool wants_more(std::optional<uint64_t> launch, int64_t cost_ns) {
    if (!launch) ++untold_;
    repeats_ = launch && !launches_.insert(*launch).second ? repeats_ + 1 : 0;
    const size_t enough = std::max({kFewestRepeats, launches_.size() * 9 / 8, 2 * untold_});
    return repeats_ < enough && cost_ns < allowance_ns_ + kLargestDebtNs;
  }

  void closed(int64_t now_ns, int64_t cost_ns) {
    allowance_ns_ -= std::min(cost_ns, allowance_ns_ + kLargestDebtNs);
    due_ns_ = now_ns + std::min(interval_ns_, longest_interval_ns_);
    interval_ns_ = std::min(4 * interval_ns_, longest_interval_ns_);
    launches_.clear();
    repeats_ = untold_ = 0;
  }

 private:
  static constexpr int64_t kTimePerAllowance = 200;
  static constexpr int64_t kAllowanceNs = 400 * kMillisecond;
  // So that one window can take in the steps of a very large model.
  static constexpr int64_t kLargestDebtNs = 600 * kMillisecond;
  static constexpr size_t kFewestRepeats = 256;

  const int64_t longest_interval_ns_;
  int64_t interval_ns_ = 4 * kSecond;
  int64_t due_ns_ = 0;
  int64_t allowance_ns_ = kAllowanceNs;
  int64_t earned_until_ns_ = 0;
  std::unordered_set<uint64_t> launches_;
  size_t repeats_ = 0;
  size_t untold_ = 0;
};

}  // namespace gpuinject::inject
