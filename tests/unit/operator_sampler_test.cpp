#include "inject/origins/operator_sampler.h"

#include <gtest/gtest.h>

namespace gpuinject::inject {
namespace {

TEST(OperatorSampler, ClosesAWindowSoonAfterTheStepHasRepeated) {
  constexpr uint64_t kLaunchesInStep = 1000;
  OperatorSampler sampler(kSecond);
  uint64_t launches = 0;
  while (sampler.wants_more(launches % kLaunchesInStep, 0)) ++launches;
  EXPECT_GE(launches, 2 * kLaunchesInStep);
  EXPECT_LT(launches, 3 * kLaunchesInStep);
}

TEST(OperatorSampler, CostsAFixedShareOfAProgramThatNeverRepeats) {
  constexpr int64_t kLongRunNs = 1000 * kSecond;
  OperatorSampler sampler(kSecond);
  int64_t spent_ns = 0;
  uint64_t launch = 0;
  for (int64_t now_ns = 0; now_ns < kLongRunNs; now_ns += kMillisecond) {
    if (!sampler.can_afford(now_ns)) continue;
    int64_t cost_ns = 0;
    while (sampler.wants_more(++launch, cost_ns)) cost_ns += kMillisecond;
    sampler.closed(now_ns, cost_ns);
    spent_ns += cost_ns;
  }
  EXPECT_GT(spent_ns, kLongRunNs / 400);
  EXPECT_LT(spent_ns, kLongRunNs / 150);
}

}  // namespace
}  // namespace gpuinject::inject
