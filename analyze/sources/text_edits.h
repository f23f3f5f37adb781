#pragma once

#include <functional>
#include <string>
#include <vector>

#include "schema/database.h"

namespace gpuinject::analyze {

// The changes that a function makes to the texts in one column of a table of ours.
class TextEdits {
 public:
  using Edit = std::function<std::string(std::string_view)>;

  TextEdits(schema::Database& database, std::string_view table, std::string_view column, const Edit& edit);

  bool empty() const { return edited_.empty(); }
  void store() const;

 private:
  schema::Database& database_;
  std::string update_;
  std::vector<std::pair<int64_t, std::string>> edited_;  // with their row ids
};

}  // namespace gpuinject::analyze
