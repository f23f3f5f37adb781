// What an operator's name and shapes tell about its work.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyze/analysis/knowledge/library.h"
#include "analyze/model/trace.h"

namespace gpuinject::analyze {

struct Shape {
  std::string type;  // such as bf16
  std::vector<int64_t> sizes;

  double elements() const;
  int element_bytes() const;
};

// Of one call. Both are the least that it needs, and 0 where the shapes do not tell.
struct OperatorWork {
  double flops = 0;
  double bytes = 0;
  std::string type;  // of the operands of those FLOPs
};

// `role` is that of the kernel in which the operator spends most of its time.
OperatorWork work_of(const Origin& origin, Role role);
// The two matrices, if it is a product with known shapes.
std::optional<std::pair<Shape, Shape>> factors_of(const Origin& origin);
// "8192×768 by 768×3072" for a product; else its first inputs.
std::string describe_shapes(const Origin& origin);
// The operator of a kernel that a compiler fused, or of a collective. Else empty.
std::string operator_in_name(const OperationName& kernel);
// What a range that a framework puts around an operator tells. Else all is empty.
schema::Origin origin_in_range(const RangeName& range);
// XLA numbers the instructions of one kind.
std::string operator_kind(const Origin& origin);
// XLA has one name for all that it leaves to a library.
bool is_library_call(const Origin& origin);

}  // namespace gpuinject::analyze
