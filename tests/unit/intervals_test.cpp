#include "analyze/base/intervals.h"

#include <gtest/gtest.h>

#include <random>

namespace gpuinject::analyze {
namespace {

TEST(OverlapCursor, AgreesWithItsSetHoweverOftenQueriesCoverIt) {
  std::mt19937 random(1);
  const auto below = [&](Time limit) { return static_cast<Time>(random() % limit); };
  IntervalSet set;
  for (Time start = 0; start < 1000; start += 10) set.extend({start, start + below(10)});
  OverlapCursor cursor(set);
  for (int query = 0; query < 2000; ++query) {
    const Interval interval{below(1100) - 50, below(1100) - 50};
    ASSERT_EQ(cursor.overlap(interval), set.overlap(interval)) << query;
  }
}

}  // namespace
}  // namespace gpuinject::analyze
