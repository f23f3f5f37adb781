#include "analyze/reports/bins.h"

#include "analyze/base/units.h"

namespace gpuinject::analyze {

int64_t next_round_number(int64_t value) {
  for (int64_t decade = 1; decade <= INT64_MAX / 10; decade *= 10) {
    for (const int64_t digit : {1, 2, 5}) {
      if (digit * decade > value) return digit * decade;
    }
  }
  return INT64_MAX;
}

TimeBins::TimeBins(Interval time, size_t most)
    : start_(time.start),
      width_(std::min(next_round_number(time.length() / static_cast<Time>(most)), kForever)),
      size_(std::max<Time>((time.length() + width_ - 1) / width_, 1)) {}

void add_bars(Table& table, std::string_view key) {
  size_t column = 0;
  while (table.columns.at(column).key != key) ++column;
  int64_t most = 0;
  for (const Row& row : table.rows) most = std::max(most, std::get<int64_t>(row[column].data));
  table.columns.push_back({"", "", Unit::kBar});
  for (Row& row : table.rows) row.emplace_back(share_of(std::get<int64_t>(row[column].data), most));
}

}  // namespace gpuinject::analyze
