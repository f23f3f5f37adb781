// One entry of traceEvents, as every version of torch.profiler writes it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "analyze/sources/torch/json_reader.h"
#include "schema/records.h"

namespace gpuinject::analyze::torch {

enum class Category : uint8_t {
  kOther,
  kKernel,
  kMemcpy,
  kMemset,
  kCall,
  kSync,
  kEventRecord,
  kOperator,
  kAnnotation,
  kPythonFunction,
  kOverhead,
  kTensor,
  kCounterRange,  // of CUPTI's range profiler
  kLegacyGpuTime,
  kMetadata
};

struct EventNumbers {
  int64_t pid = schema::kUnknown;
  int64_t tid = schema::kUnknown;
  int64_t ts_ns = schema::kUnknown;
  int64_t duration_ns = schema::kUnknown;
  int64_t correlation = schema::kUnknown;
  int64_t device = schema::kUnknown;
  int64_t context = schema::kUnknown;
  int64_t stream = schema::kUnknown;
  int64_t bytes = schema::kUnknown;
  int64_t address = schema::kUnknown;
  int64_t device_type = schema::kUnknown;
  int64_t allocated_bytes = schema::kUnknown;
  int64_t reserved_bytes = schema::kUnknown;
  int64_t registers = schema::kUnknown;
  int64_t shared_bytes = schema::kUnknown;
  int64_t graph = schema::kUnknown;
  int64_t graph_node = schema::kUnknown;
  int64_t estimated = schema::kUnknown;  // in our own exports
  int64_t from_device = schema::kUnknown;
  int64_t to_device = schema::kUnknown;
  int64_t event = schema::kUnknown;
  int64_t event_stream = schema::kUnknown;       // where the awaited event was recorded
  int64_t event_correlation = schema::kUnknown;  // the call that recorded it
  int64_t sequence_number = schema::kUnknown;    // shared by an operator and its backward node
  int64_t elements_in = schema::kUnknown;        // these four are a collective's
  int64_t elements_out = schema::kUnknown;
  int64_t group = schema::kUnknown;
  int64_t group_size = schema::kUnknown;
  std::array<int64_t, 3> grid{schema::kUnknown, schema::kUnknown, schema::kUnknown};
  std::array<int64_t, 3> block = grid;
};

struct Input {
  std::string type;
  std::vector<int64_t> sizes;
  std::string value;
};

struct Event : EventNumbers {
  Category category{};
  std::string name;
  std::string rank_label;  // what a tool that merges files has added to the pid, such as "[TP01]"
  std::string given_name;  // in metadata, the name of the process or thread
  std::string call_stack;
  std::string element_type;
  std::vector<Input> inputs;
};

// Overwrites `event`, whose strings keep their memory.
void read_event(JsonReader& json, Event& event);

}  // namespace gpuinject::analyze::torch
