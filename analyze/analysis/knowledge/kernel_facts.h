// What a kernel's name tells about its work.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analyze/analysis/knowledge/library.h"
#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct KernelFacts {
  const Library* library = nullptr;  // null for the user's own kernel, and for a copy
  Role role{};
  uint16_t marks = 0;
  std::string_view data_type;  // of its inputs, such as "float32"; empty where unknown
  std::optional<bool> uses_tensor_cores;
  bool is_misaligned = false;  // it is a fallback that cannot load 16 bytes at a time
  int alignment = 0;           // in elements
  int shortest_tile_side = 0;  // these two are 0 where the name does not tell

  bool has(KernelMark mark) const { return (marks & mark) != 0; }
};

KernelFacts facts_of(const OperationName& name);
// As in Trace::operation_names.
std::vector<KernelFacts> facts_of_kernels(const Trace& trace);

// An identifier such as "layout_change".
std::string_view role_name(Role role);

}  // namespace gpuinject::analyze
