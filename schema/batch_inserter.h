#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/database.h"

namespace gpuinject::schema {

// Inserts rows of integers many to a statement, which is over twice as fast as one by one. Other rows go in
// at once.
class BatchInserter {
 public:
  // `table` is a table's name, with a list of columns if the rows fill only some.
  BatchInserter(Database& database, std::string_view table, size_t columns);

  template <class... Values>
  void add(Values... values) {
    if constexpr (((std::is_integral_v<Values> || std::is_enum_v<Values>)&&...)) {
      int64_t* cell = values_.data() + used_;
      ((*cell++ = static_cast<int64_t>(values)), ...);
      used_ += sizeof...(values);
      if (used_ == values_.size()) flush();
    } else {
      statement_for(1, single_row_).run(values...);
    }
  }

  void flush();

 private:
  Statement& statement_for(size_t rows, std::optional<Statement>& cached);
  void insert_full_batch();

  Database& database_;
  std::string table_;
  size_t columns_;
  std::vector<int64_t> values_;
  std::vector<int64_t> bound_;  // to full_batch_
  size_t used_ = 0;
  std::optional<Statement> full_batch_;
  std::optional<Statement> single_row_;
};

}  // namespace gpuinject::schema
