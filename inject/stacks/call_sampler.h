// Decides which of a thread's calls get a stack.
//
// Each call is given a stride, and is taken with probability 1/stride and weight `stride`. The stride is
// fixed before the draw, so sums over the samples are unbiased; and the draws are independent, so they cannot
// lock onto a loop. The stride is the lesser of two:
//   by time   about one sample for each period of the thread's time, so a long call or gap is always taken;
//   by site   1 for a site's first calls and growing from there, so a rare or late site is always seen.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>

namespace gpuinject::inject {

class CallSampler {
 public:
  explicit CallSampler(uint64_t seed) : random_(seed) {}

  // The call's weight, or 0 to skip it. `elapsed_ns` runs from the end of the thread's previous call.
  int64_t weigh(uint64_t site, int64_t elapsed_ns) {
    allowance_ns_ = std::min(allowance_ns_ + elapsed_ns / kTimePerAllowance, kLargestAllowanceNs);
    const int64_t period_ns = std::clamp(cost_ns_ * kTimePerSample, kShortestPeriodNs, kLongestPeriodNs);
    const int64_t by_time =
        std::clamp<int64_t>(period_ns / std::max<int64_t>(elapsed_ns, 1), 1, kLongestStride);
    const int64_t earlier = count_call(site);
    const int64_t by_site = has_allowance() ? 1 + earlier * earlier / 16 : kLongestStride;
    for_site_ = by_site < by_time;
    const int64_t stride = std::min(by_time, by_site);
    return draws(stride) ? stride : 0;
  }

  bool draws(int64_t stride) { return random_() % stride == 0; }

  // Reports what the sample that weigh() has just asked for cost.
  void sampled(int64_t cost_ns) {
    if (for_site_) spend(cost_ns);
    // The limit keeps one preempted sample from lengthening the period.
    cost_ns_ += (std::min(cost_ns, 4 * cost_ns_) - cost_ns_) / 16;
  }

  // Work on new sites is paid from an allowance, so that a program with ever new ones is not slowed.
  bool has_allowance() const { return allowance_ns_ > 0; }
  void spend(int64_t cost_ns) { allowance_ns_ -= std::min(cost_ns, kLargestChargeNs); }

 private:
  static constexpr int64_t kTimePerSample = 100;
  static constexpr int64_t kTimePerAllowance = 200;
  static constexpr int64_t kShortestPeriodNs = 500'000;
  static constexpr int64_t kLongestPeriodNs = 10'000'000;
  static constexpr int64_t kLargestAllowanceNs = 50'000'000;
  static constexpr int64_t kLargestChargeNs = 500'000;
  static constexpr int64_t kLongestStride = 2048;

  struct Site {
    uint16_t tag = 0;
    uint16_t calls = 0;
  };
  static constexpr int kSetBits = 11;

  // How often the site has called before. Of the four sites that share a set, a new one displaces a random
  // one.
  int64_t count_call(uint64_t site) {
    site *= 0x9E3779B97F4A7C15;
    auto& set = sites_[site >> (64 - kSetBits)];
    const auto tag = static_cast<uint16_t>(site >> 32 | 1);
    auto found =
        std::find_if(set.begin(), set.end(), [&](Site seen) { return seen.tag == tag || seen.tag == 0; });
    if (found == set.end()) found = set.begin() + random_() % set.size();
    if (found->tag != tag) *found = {tag, 0};
    return found->calls < UINT16_MAX ? found->calls++ : found->calls;
  }

  std::mt19937_64 random_;
  int64_t cost_ns_ = 5'000;
  int64_t allowance_ns_ = kLargestAllowanceNs;
  bool for_site_ = false;
  std::array<std::array<Site, 4>, 1 << kSetBits> sites_{};
};

}  // namespace gpuinject::inject
