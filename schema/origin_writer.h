// Where GPU work and tensors come from. v2/origins.sql describes the fields.
#pragma once

#include <span>
#include <string>

#include "schema/catalog_writer.h"
#include "schema/stack_writer.h"

namespace gpuinject::schema {

enum class OriginId : int64_t {};

struct Origin {
  std::string operator_name;
  std::string backward;
  std::string module;
  std::string shapes;
  std::string arguments;
  std::string ranges;
  int64_t message_bytes = kUnknown;
  int64_t communicator = kUnknown;
  int64_t ranks = kUnknown;

  bool operator==(const Origin&) const = default;
};

// Whether it is one of PyTorch's names for the type of a tensor's elements.
bool is_element_type(std::string_view torch_type);
// Appends a tensor of such a type, as in "bf16[8,768]", to Origin::shapes.
void add_shape(std::string_view torch_type, std::span<const int64_t> sizes, std::string& shapes);
// Whether the work of this operator depends on more than its shapes.
bool needs_arguments(std::string_view operator_name);

struct CallOrigin {
  ProcessId process{};
  int64_t time_ns = kUnknown;
  int64_t correlation_id = 0;
  OriginId origin{};

  static constexpr const char* kTable = "raw_call_origin";
  auto row() const { return std::tuple(process, time_ns, correlation_id, origin); }
};

struct GraphNode {
  ProcessId process{};
  int64_t time_ns = 0;
  int64_t graph = 0;
  int64_t node = kUnknown;
  OriginId origin{kUnknown};

  static constexpr const char* kTable = "raw_graph_node";
  auto row() const { return std::tuple(process, time_ns, graph, node, origin); }
};

struct Tensor {
  ProcessId process{};
  int64_t time_ns = 0;
  int64_t device = 0;
  int64_t address = kUnknown;
  int64_t bytes = 0;
  int64_t allocated_bytes = 0;
  int64_t reserved_bytes = 0;
  OriginId origin{kUnknown};

  static constexpr const char* kTable = "raw_tensor";
  auto row() const {
    return std::tuple(process, time_ns, device, address, bytes, allocated_bytes, reserved_bytes, origin);
  }
};

// Stores each origin once.
class OriginWriter {
 public:
  OriginWriter(Database& database, CatalogWriter& catalog);
  OriginId origin(const Origin& origin, StackId stack = StackId{kUnknown});
  void forget(const UnusedRows& unused) {
    if (unused.table == "raw_origin") origins_.forget(unused);
  }

 private:
  Database& database_;
  CatalogWriter& catalog_;
  Statement insert_;
  IntegersCache<10> origins_;
};

}  // namespace gpuinject::schema
