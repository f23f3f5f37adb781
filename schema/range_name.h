#pragma once

#include <cstdint>
#include <string_view>

#include "schema/records.h"

namespace gpuinject::schema {

// PyTorch names a range like "aten::add, seq = 4, op_id = 17, sizes = [[8]]", which differs on every call.
// The parts, joined in this order, give the name back.
struct RangeName {
  std::string_view base;
  int64_t sequence = kUnknown;
  int64_t op_id = kUnknown;
  std::string_view suffix;
};

RangeName split_range_name(std::string_view name);

}  // namespace gpuinject::schema
