// How nvprof lays out its tables, as text and as CSV.
#pragma once

#include <string>
#include <vector>

#include "analyze/cli/nvprof/flags.h"

namespace gpuinject::analyze::nvprof {

enum class Kind : uint8_t { kText, kInteger, kPercent, kTime, kSmallSize, kSize, kThroughput };

struct Field {
  std::string title;
  int width = 0;  // in text, with the space before it; 0 for the name, which is aligned left
  Kind kind = Kind::kText;
  int64_t largest = 0;  // of a time, to choose a unit for its column
};

class Layout {
 public:
  Layout(std::vector<Field> fields, const Flags& flags, const TextSink& sink);

  void print_head() const;
  // Times are nanoseconds, sizes bytes and throughputs bytes a second.
  void print(const Row& row) const;

 private:
  struct Scale {
    std::string_view name;
    double size = 0;  // 0 where each value has a unit of its own
  };

  Scale scale_of(const Field& field, const Flags& flags) const;
  std::string cell(size_t index, const Value& value) const;
  void print_cells(const std::vector<std::string>& cells) const;

  std::vector<Field> fields_;
  std::vector<Scale> scales_;
  bool csv_;
  bool has_unit_row_;
  const TextSink& sink_;
};

}  // namespace gpuinject::analyze::nvprof
