// The records of one process as the analyzer holds them. Indexes refer to arrays of the same Process, or to
// the names that a Trace shares among its processes.
#pragma once

#include <cstdint>
#include <limits>

#include "analyze/base/intervals.h"
#include "analyze/model/call_kinds.h"
#include "schema/records.h"

namespace gpuinject::analyze {

using Index = uint32_t;
inline constexpr Index kNone = std::numeric_limits<Index>::max();

using schema::CopyDirection;
using schema::kUnknown;
using schema::MemoryKind;

struct Call {
  Time start = 0;
  Time end = 0;
  int64_t correlation_id = kUnknown;
  Index site = 0;
  Index first_operation = kNone;  // the others that it submitted follow this one
  Index stack_sample = kNone;
  // Above 0, this stands for so many polls in a row. They are listed in Process::packed_runs, unless the
  // source recorded no calls for them.
  uint32_t polls : 31 = 0;
  bool selected : 1 = true;  // by the filters

  Time duration() const { return end - start; }
  Interval interval() const { return {start, end}; }
};

// A row of raw_call_run.
struct PackedRun {
  Time start = 0;
  int64_t correlation_id = 0;
  size_t first_byte = 0;  // in Process::packed_bytes
  Index site = 0;
  uint32_t count = 0;
};

enum class OperationKind : uint8_t { kKernel, kCopy, kMemset, kGraph };

inline bool is_transfer(OperationKind kind) {
  return kind == OperationKind::kCopy || kind == OperationKind::kMemset;
}

// Work on a GPU.
struct Operation {
  Time start = 0;
  Time end = 0;
  Time issued = 0;  // the start of its call, or its own start where it has none
  int64_t correlation_id = kUnknown;
  int64_t bytes : 60 = 0;  // so that all fits a cache line
  bool in_graph : 1 = false;
  bool is_estimated : 1 = false;  // its graph's launch was timed only as a whole
  bool is_carried : 1 = false;    // its origin is that of a like launch in another step
  bool selected : 1 = true;       // by the filters
  Index call = kNone;
  Index stream = 0;
  Index config = kNone;  // of a kernel, in Trace::configs
  Index name = 0;        // in Trace::operation_names
  Index origin = kNone;  // in Trace::origins
  OperationKind kind{};
  CopyDirection direction{};
  MemoryKind src_kind{};
  MemoryKind dst_kind{};

  Time duration() const { return end - start; }
  Interval interval() const { return {start, end}; }
  bool is_kernel() const { return kind == OperationKind::kKernel; }
  bool is_pageable_copy() const {
    return src_kind == MemoryKind::kPageable || dst_kind == MemoryKind::kPageable;
  }
  bool copies_to_host() const {
    return direction == CopyDirection::kDtoH || direction == CopyDirection::kAtoH;
  }
  bool copies_from_host() const {
    return direction == CopyDirection::kHtoD || direction == CopyDirection::kHtoA;
  }
  // The driver makes a copy from host to host itself, and its record includes the wait for the stream.
  bool uses_gpu() const { return direction != CopyDirection::kHtoH; }
  bool crosses_bus() const { return copies_to_host() || copies_from_host(); }
};

// A function of the program that a stream ran on the host.
struct HostFunction {
  Time start = 0;
  Time end = 0;
  int64_t correlation_id = kUnknown;
  Index stream = 0;
  Index call = kNone;
};

// A row of tracer_costs.
struct TracerCost {
  Interval time;
  std::string kind;
  CallKind call{};
  int64_t count = 0;
  Time total = 0;
};

// What a call waited for, or which event it recorded.
struct SyncTarget {
  Index call = kNone;
  Index stream = 0;
  int64_t event = kUnknown;
  int64_t event_sync_id = kUnknown;
  schema::SyncKind kind{};
  bool records_event = false;
};

struct Range {
  Time start = 0;
  Time end = 0;          // presumed for a range that never ended; `start` for a mark
  Index name = 0;        // in Trace::range_names
  Index parent = kNone;  // the innermost range of the same thread that encloses it

  Time duration() const { return end - start; }
  Interval interval() const { return {start, end}; }
};

struct Allocation {
  Time time = 0;
  int64_t correlation_id = kUnknown;
  int64_t address = kUnknown;
  int64_t bytes = 0;
  Index call = kNone;
  int32_t device = -1;
  MemoryKind memory_kind{};
  bool is_free = false;
  bool from_pool = false;
};

// A row of tensors.
struct Tensor {
  Time time = 0;
  int64_t address = kUnknown;  // unknown for a request that failed
  int64_t bytes = 0;           // negative where it is given back
  int64_t allocated_bytes = 0;
  int64_t reserved_bytes = 0;
  Index origin = kNone;
  int32_t device = 0;
};

struct CallOrigin {
  int64_t correlation_id = 0;
  Index origin = 0;
};

struct Overhead {
  Time start = 0;
  Time end = 0;
  Index thread = 0;
  schema::OverheadKind kind{};
};

struct UnifiedMemoryEvent {
  Time start = 0;
  Time end = 0;
  int64_t amount = 0;
  schema::UnifiedMemoryKind kind{};
};

// A row of gpu_counters.
struct CounterSample {
  Interval time;
  int64_t device = 0;
  std::array<float, schema::kGpuUnits> shares{};  // NaN for a unit that was not counted
};

struct StackSample {
  int64_t correlation_id = 0;
  Index stack = 0;  // in Trace::stacks
  uint32_t weight = 1;
};

// A row of thread_states.
struct ThreadState {
  Time time = 0;
  Time weight = 0;
  Index thread = 0;
  Index holder = kNone;
  schema::HostState state{};
};

// A row of core_waits.
struct CoreWait {
  Interval time;
  Time waited = 0;
  Index thread = 0;
  int64_t cores = kUnknown;
  int64_t quota_millicores = kUnknown;
  int64_t threads = kUnknown;
};

struct HostSample {
  Time time = 0;
  Time weight = 0;
  Index thread = 0;
  Index stack = 0;
};

}  // namespace gpuinject::analyze
