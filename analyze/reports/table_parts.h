// For tables that are put together from shared groups of columns.
#pragma once

#include <algorithm>
#include <string_view>

#include "analyze/reports/report.h"

namespace gpuinject::analyze {

inline void append(Row& row, const Row& more) { row.insert(row.end(), more.begin(), more.end()); }

inline void append(std::vector<Column>& columns, const std::vector<Column>& more) {
  columns.insert(columns.end(), more.begin(), more.end());
}

// Keeps the columns from `first` on out of text, except those with these keys.
inline void show_only(std::vector<Column>& columns, size_t first,
                      std::initializer_list<std::string_view> keys) {
  for (size_t index = first; index < columns.size(); ++index) {
    if (std::find(keys.begin(), keys.end(), columns[index].key) == keys.end()) columns[index].title.clear();
  }
}

}  // namespace gpuinject::analyze
