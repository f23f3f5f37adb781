#include "analyze/analysis/ranks/collectives.h"

#include <gtest/gtest.h>

#include <random>

namespace gpuinject::analyze {
namespace {

constexpr Time kSecond = 1000 * kMillisecond;
constexpr Time kDelay = 2 * kMillisecond;

// Steps of 10 ms and up to `jitter` more, each with one collective to which rank 1 comes late.
std::vector<Collectives> job(size_t ranks, int steps, Time jitter, unsigned seed = 1) {
  std::mt19937 random(seed);
  const auto up_to = [&](Time most) { return static_cast<Time>(random() % (most + 1)); };
  std::vector<Collectives> lists(ranks);
  Time now = 0;
  for (int step = 0; step < steps; ++step) {
    now += 10 * kMillisecond + up_to(jitter);
    for (size_t rank = 0; rank < ranks; ++rank) {
      const Time start = now - 300 * kMicrosecond - (rank == 1 ? 0 : kDelay);
      lists[rank].push_back({static_cast<Index>(step % 2), start, now + (jitter > 0 ? up_to(5000) : 0)});
    }
  }
  return lists;
}

void set_clock(Collectives& list, Time offset, Time parts_per_million = 0) {
  for (Collective& collective : list) {
    for (Time* time : {&collective.start, &collective.end})
      *time += offset + *time * parts_per_million / 1000000;
  }
}

void expect_late(const CollectiveMatch& match, int64_t collectives) {
  EXPECT_EQ(match.ranks[1].matched, collectives);
  EXPECT_EQ(match.ranks[1].times_last, collectives);
  EXPECT_NEAR(match.ranks[1].late, collectives * kDelay, collectives * 5 * kMicrosecond);
}

TEST(Collectives, TheLateRankHoldsUpTheOthers) {
  const CollectiveMatch match = match_collectives(job(4, 50, 0));
  expect_late(match, 50);
  EXPECT_EQ(match.ranks[1].held_up, 50 * kDelay);
  EXPECT_EQ(match.ranks[1].waited, 0);
  EXPECT_EQ(match.ranks[3].waited, 50 * kDelay);
  EXPECT_EQ(match.ranks[3].late, 0);
}

TEST(Collectives, ClocksAndEndsOfTracesMayDiffer) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    for (const Time offset : {Time{0}, -3 * kMillisecond, 41 * kMillisecond, -3600 * kSecond}) {
      std::vector<Collectives> lists = job(2, 60, 400 * kMicrosecond, seed);
      lists[0].resize(55);
      lists[1].erase(lists[1].begin(), lists[1].begin() + 8);
      set_clock(lists[1], offset);
      const CollectiveMatch match = match_collectives(lists);
      expect_late(match, 47);
      EXPECT_NEAR(match.clocks[1].ahead, offset, 5 * kMicrosecond);
    }
  }
}

TEST(Collectives, TheClocksDecideWhereStepsAreAllAlike) {
  std::vector<Collectives> lists = job(2, 20, 0);
  lists[0].resize(16);
  lists[1].erase(lists[1].begin(), lists[1].begin() + 4);
  expect_late(match_collectives(lists), 12);
}

TEST(Collectives, DriftIsFollowedAcrossAHole) {
  std::vector<Collectives> lists = job(2, 20000, 400 * kMicrosecond);
  lists[1].erase(lists[1].begin() + 9000, lists[1].begin() + 9500);
  set_clock(lists[1], kSecond, 50);
  expect_late(match_collectives(lists), 19500);
}

TEST(Collectives, SeparateGroupsAreMatchedApart) {
  std::vector<Collectives> lists = job(2, 100, 9 * kMillisecond, 1);
  for (Collectives& list : job(2, 90, 9 * kMillisecond, 2)) lists.push_back(std::move(list));
  const CollectiveMatch match = match_collectives(lists);
  expect_late(match, 100);
  EXPECT_EQ(match.ranks[3].times_last, 90);
  EXPECT_EQ(match.meetings.size(), 190);
}

TEST(Collectives, UnrelatedRanksAreNotMatched) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const std::vector<Collectives> lists = {
        job(1, 40, 9 * kMillisecond, seed)[0], {}, job(1, 40, 9 * kMillisecond, seed + 100)[0]};
    EXPECT_TRUE(match_collectives(lists).groups.empty()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace gpuinject::analyze
