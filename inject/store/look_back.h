// --keep-last: drops the records that have grown old, except around the slow ranges of --keep-slow.
//
// Time is cut into slices at marks. Dropping a slice takes it out of the view `captures`, so that reports
// take it as not recorded. SQLite uses the freed pages again, and so the file stops growing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/database.h"
#include "schema/settings.h"

namespace gpuinject::inject {

class LookBack {
 public:
  LookBack(schema::Database& database, const schema::Settings& settings);

  void range_ended(std::string_view name, int64_t start_ns, int64_t end_ns);
  // With every record in the database, and all that precede `stored_until_ns` among them. Returns a sentence
  // that says what is kept now, if it has dropped anything.
  std::optional<std::string> drop_old(int64_t stored_until_ns, int64_t present_ns,
                                      int64_t highest_correlation);

 private:
  struct Table {
    std::string name;
    std::string drop;
    bool holds_state = false;
  };
  struct Mark {
    int64_t time_ns = 0;
    int64_t correlation = 0;
    // For each table. The rows from before `time_ns` are at or below it, which spares a search of the rest.
    std::vector<int64_t> last_rows;
    bool dropped = false;  // the slice that ends here
  };
  struct SlowRange {
    int64_t start_ns;
    int64_t end_ns;
  };

  std::vector<int64_t> last_rows();
  bool is_near_slow_range(int64_t start_ns, int64_t end_ns) const;
  size_t drop_slice(size_t index);
  int64_t first_needed_correlation(const Mark& from, const Mark& to);

  schema::Database& database_;
  const schema::Settings& settings_;
  const int64_t keep_ns_;
  std::string slow_pattern_;  // for fnmatch
  std::vector<Table> tables_;
  std::vector<Mark> marks_;
  std::vector<SlowRange> slowest_;
  bool has_dropped_ = false;
};

}  // namespace gpuinject::inject
