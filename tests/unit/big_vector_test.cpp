#include "analyze/base/big_vector.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace gpuinject::analyze {
namespace {

struct Entry {
  int key;
  int position;
  bool operator==(const Entry&) const = default;
};

TEST(SortNearlySorted, EqualsAStableSortAtEveryDegreeOfDisorder) {
  const auto by_key = [](const Entry& left, const Entry& right) { return left.key < right.key; };
  std::mt19937 random(1);
  for (const int size : {0, 1, 2, 17, 18, 1000, 5000}) {
    for (const int disorder : {1, 5, 40, 10000}) {
      for (const int run_length : {7, 300, 10000}) {
        BigVector<Entry> entries;
        for (int index = 0; index < size; ++index)
          entries.push_back({index % run_length + static_cast<int>(random() % disorder), index});
        std::vector<Entry> expected(entries.begin(), entries.end());
        std::stable_sort(expected.begin(), expected.end(), by_key);
        sort_nearly_sorted(entries, by_key);
        EXPECT_EQ(std::vector<Entry>(entries.begin(), entries.end()), expected)
            << size << ' ' << disorder << ' ' << run_length;
      }
    }
  }
}

TEST(BigVector, KeepsItsContentsAsItMovesFromTheHeapToAMapping) {
  constexpr int64_t kCount = 2'000'000;
  BigVector<int64_t> numbers;
  for (int64_t number = 0; number < kCount; ++number) numbers.push_back(number);
  int64_t expected = 0;
  EXPECT_TRUE(
      std::all_of(numbers.begin(), numbers.end(), [&](int64_t number) { return number == expected++; }));
  EXPECT_EQ(expected, kCount);
}

}  // namespace
}  // namespace gpuinject::analyze
