#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schema/records.h"

namespace gpuinject::analyze {

struct Cell {
  enum class Type : uint8_t { kInteger, kReal, kText };
  int64_t value = schema::kUnknown;  // for text its offset in the batch, and for a real its bits
  uint32_t length = 0;
  Type type{};
};

// The number of a column that the table lacks.
inline constexpr size_t kAbsentColumn = SIZE_MAX;

// Rows of another tool's table, one after the other.
struct RowBatch {
  std::vector<Cell> cells;
  std::string text;

  Cell keep(std::string_view value) {
    text.append(value);
    return {static_cast<int64_t>(text.size() - value.size()), static_cast<uint32_t>(value.size()),
            Cell::Type::kText};
  }
};

}  // namespace gpuinject::analyze
