// The records that the writer takes. Times are nanoseconds after the trace's origin.
//
// A type with `kTable` and `row()`, which gives the table's columns in order, needs no code in the writer.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

namespace gpuinject::schema {

// Stored as NULL in any integer field.
inline constexpr int64_t kUnknown = std::numeric_limits<int64_t>::min();

// Times beyond this, either way, are taken as unknown, so that their differences cannot overflow.
inline constexpr int64_t kLatestTime = int64_t{1} << 61;

inline bool is_time(int64_t time_ns) { return time_ns > -kLatestTime && time_ns < kLatestTime; }
inline int64_t time_or_unknown(int64_t time_ns) { return is_time(time_ns) ? time_ns : kUnknown; }
inline int64_t duration(int64_t start_ns, int64_t end_ns) {
  return is_time(start_ns) && is_time(end_ns) && end_ns >= start_ns ? end_ns - start_ns : kUnknown;
}

// Text that is stored as it is even when empty. Plain empty strings are stored as NULL.
struct ExactText {
  std::string_view text;
};

// Row ids that the writer hands out.
enum class ProcessId : int64_t {};
enum class ThreadId : int64_t {};
enum class StreamId : int64_t {};
enum class StringId : int64_t {};
enum class SiteId : int64_t {};
enum class KernelNameId : int64_t {};
enum class ConfigId : int64_t {};
enum class OpenRangeId : int64_t {};
enum class CaptureId : int64_t {};

// The numbers are part of the format; raw_enum in tables.sql names them. The first four follow CUPTI's.
enum class StreamKind : uint8_t { kUnknown, kBlocking, kNonBlocking, kLegacyDefault };
enum class CopyDirection : uint8_t {
  kUnknown,
  kHtoD,
  kDtoH,
  kHtoA,
  kAtoH,
  kAtoA,
  kAtoD,
  kDtoA,
  kDtoD,
  kHtoH,
  kPtoP
};
enum class MemoryKind : uint8_t {
  kUnknown,
  kPageable,
  kPinned,
  kDevice,
  kArray,
  kManaged,
  kDeviceStatic,
  kManagedStatic
};
enum class SyncKind : uint8_t { kUnknown, kEvent, kStreamWaitEvent, kStream, kContext };
enum class RangeKind : uint8_t { kPushPop, kStartEnd, kMark, kOperator };
enum class UnifiedMemoryKind : uint8_t {
  kOther,
  kBytesToDevice,
  kBytesToHost,
  kCpuFaults,
  kGpuFaults,
  kThrashing,
  kThrottling,
  kRemoteMap,
  kBytesBetweenDevices
};
enum class OverheadKind : uint8_t {
  kOther,
  kTracer,
  kCompiler,
  kModuleLoading,
  kFunctionLoading,
  kCommandBufferFull
};

struct Process {
  int64_t pid = 0;
  int64_t parent_pid = kUnknown;
  std::string host;
  std::string command;
  int64_t rank = kUnknown;
  std::string run_id;
  std::string source;  // gpuinject, nsys or torch
  int64_t driver_version = kUnknown;
  int64_t cupti_version = kUnknown;
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;  // until it is complete: the time up to which records are stored
  std::string ending;
  bool complete = false;
};

struct Device {
  ProcessId process{};
  int64_t device = 0;
  std::string name;
  std::string uuid;
  int64_t compute_major = kUnknown;
  int64_t compute_minor = kUnknown;
  int64_t multiprocessors = kUnknown;
  int64_t memory_bytes = kUnknown;
  int64_t memory_bytes_per_second = kUnknown;
  int64_t max_warps_per_sm = kUnknown;
  int64_t max_blocks_per_sm = kUnknown;
  int64_t registers_per_sm = kUnknown;
  int64_t shared_bytes_per_sm = kUnknown;
};

struct Call {
  SiteId site{};
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;
  int64_t correlation_id = kUnknown;
};

struct LaunchConfig {
  KernelNameId name{};
  int64_t grid_x = kUnknown, grid_y = kUnknown, grid_z = kUnknown;
  int64_t block_x = kUnknown, block_y = kUnknown, block_z = kUnknown;
  int64_t cluster_x = kUnknown, cluster_y = kUnknown, cluster_z = kUnknown;
  int64_t registers = kUnknown;
  int64_t static_shared_bytes = kUnknown;
  int64_t dynamic_shared_bytes = kUnknown;
  int64_t local_bytes = kUnknown;
};

// What all work on a GPU has in common.
struct GpuWork {
  StreamId stream{};
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;
  int64_t correlation_id = kUnknown;
  int64_t graph = kUnknown;
  int64_t graph_node = kUnknown;
  bool unfinished = false;  // known to be so, even without a start
};

struct Kernel {
  GpuWork work;
  ConfigId config{};
};

struct Memcpy {
  GpuWork work;
  int64_t bytes = kUnknown;
  CopyDirection direction{};
  MemoryKind src_kind{};
  MemoryKind dst_kind{};
  int64_t src_device = kUnknown;
  int64_t dst_device = kUnknown;
};

struct Memset {
  GpuWork work;
  int64_t bytes = kUnknown;
  MemoryKind memory_kind{};
  int64_t value = kUnknown;
};

struct GraphRun {
  GpuWork work;
};

struct HostFunction {
  StreamId stream{};
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;
  int64_t correlation_id = kUnknown;
  int64_t graph = kUnknown;

  static constexpr const char* kTable = "raw_host_function";
  auto row() const {
    return std::tuple(stream, time_or_unknown(start_ns), duration(start_ns, end_ns), correlation_id, graph);
  }
};

struct CopyBatch {
  ProcessId process{};
  int64_t start_ns = kUnknown;
  int64_t correlation_id = kUnknown;
  int64_t count = 0;

  static constexpr const char* kTable = "raw_copy_batch";
  auto row() const { return std::tuple(process, time_or_unknown(start_ns), correlation_id, count); }
};

struct Sync {
  StreamId stream{};
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;
  int64_t correlation_id = kUnknown;
  SyncKind kind{};
  int64_t event = kUnknown;
  int64_t event_sync_id = kUnknown;

  static constexpr const char* kTable = "raw_sync";
  auto row() const {
    return std::tuple(stream, time_or_unknown(start_ns), duration(start_ns, end_ns), correlation_id, kind,
                      event, event_sync_id);
  }
};

struct EventRecord {
  StreamId stream{};
  int64_t correlation_id = kUnknown;
  int64_t event = kUnknown;
  int64_t event_sync_id = kUnknown;

  static constexpr const char* kTable = "raw_event_record";
  auto row() const { return std::tuple(stream, correlation_id, event, event_sync_id); }
};

struct Allocation {
  ProcessId process{};
  int64_t time_ns = kUnknown;
  int64_t correlation_id = kUnknown;
  bool is_free = false;
  MemoryKind memory_kind{};
  int64_t device = kUnknown;
  int64_t address = kUnknown;
  int64_t bytes = kUnknown;
  int64_t pool_address = kUnknown;

  static constexpr const char* kTable = "raw_allocation";
  auto row() const {
    return std::tuple(process, time_or_unknown(time_ns), correlation_id, is_free, memory_kind, device,
                      address, bytes, pool_address);
  }
};

struct PoolEvent {
  ProcessId process{};
  int64_t time_ns = kUnknown;
  int64_t correlation_id = kUnknown;
  std::string_view operation;  // created, destroyed or trimmed
  int64_t device = kUnknown;
  int64_t address = kUnknown;
  int64_t bytes = kUnknown;
  int64_t used_bytes = kUnknown;
  int64_t release_threshold_bytes = kUnknown;

  static constexpr const char* kTable = "raw_pool_event";
  auto row() const {
    return std::tuple(process, time_or_unknown(time_ns), correlation_id, ExactText{operation}, device,
                      address, bytes, used_bytes, release_threshold_bytes);
  }
};

struct UnifiedMemory {
  ProcessId process{};
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;
  UnifiedMemoryKind kind{};
  int64_t device = kUnknown;
  int64_t address = kUnknown;
  int64_t amount = kUnknown;  // bytes, or a number of faults

  static constexpr const char* kTable = "raw_unified_memory";
  auto row() const {
    return std::tuple(process, time_or_unknown(start_ns), duration(start_ns, end_ns), kind, device, address,
                      amount);
  }
};

// A range or, with its start alone, a mark.
struct Range {
  ThreadId thread{};
  RangeKind kind{};
  std::string_view name;
  std::string_view domain;
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;
  int64_t category = kUnknown;
  int64_t color = kUnknown;
  std::variant<std::monostate, int64_t, double> payload;
};

struct Overhead {
  ThreadId thread{};  // tid 0 where it belongs to no thread
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;
  int64_t correlation_id = kUnknown;
  OverheadKind kind{};
  std::string_view detail;
};

struct Jit {
  ThreadId thread{};
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;
  int64_t correlation_id = kUnknown;
  std::string_view operation;  // compile, cache_load or cache_store
  std::string_view input;
  int64_t device = kUnknown;
  std::string_view cache_path;
  int64_t cache_bytes = kUnknown;

  static constexpr const char* kTable = "raw_jit";
  auto row() const {
    return std::tuple(thread, time_or_unknown(start_ns), duration(start_ns, end_ns), correlation_id,
                      operation, input, device, cache_path, cache_bytes);
  }
};

// With a start, the stretch is a hole: reports draw no conclusion from it. Losses without one add up in a
// single row for each kind and detail.
struct Loss {
  ProcessId process{};
  std::string_view kind;
  int64_t count = kUnknown;
  std::string_view detail;
  int64_t start_ns = kUnknown;
  int64_t end_ns = kUnknown;
};

// Reports print notes in their first lines.
struct Note {
  ProcessId process{};
  int64_t time_ns = kUnknown;
  std::string_view code;
  std::string_view message;

  static constexpr const char* kTable = "raw_note";
  auto row() const { return std::tuple(process, time_ns, ExactText{code}, ExactText{message}); }
};

struct Fact {
  ProcessId process{};
  std::string_view kind;  // such as variable, untraced_call or green_context
  std::string_view name;
  std::string_view value;

  static constexpr const char* kTable = "raw_fact";
  auto row() const { return std::tuple(process, ExactText{kind}, ExactText{name}, ExactText{value}); }
};

struct TracerCost {
  ProcessId process{};
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  std::string_view kind;  // record, callback, hooks or nvtx
  std::string_view name;
  int64_t count = 0;
  int64_t total_ns = 0;

  static constexpr const char* kTable = "raw_tracer_cost";
  auto row() const { return std::tuple(process, start_ns, end_ns, ExactText{kind}, name, count, total_ns); }
};

// The parts of a GPU whose counters are sampled, in the order of their columns.
enum GpuUnit : uint8_t {
  kDramRead,
  kDramWrite,
  kInstructions,
  kTensorCores,
  kL2,
  kL1,
  kFloat64,
  kSpecialFunctions,
  kWarps,
  kGpuUnits
};

struct CounterSample {
  ProcessId process{};
  int64_t device = 0;
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  std::array<int64_t, kGpuUnits> per_mille{};  // of each unit's peak

  static constexpr const char* kTable = "raw_counter_sample";
  auto row() const {
    return std::tuple_cat(std::tuple(process, device, start_ns, duration(start_ns, end_ns)), per_mille);
  }
};

struct GpuState {
  ProcessId process{};
  int64_t device = 0;
  int64_t time_ns = 0;
  int64_t sm_mhz = kUnknown;
  int64_t max_sm_mhz = kUnknown;
  int64_t memory_mhz = kUnknown;
  int64_t power_mw = kUnknown;
  int64_t power_limit_mw = kUnknown;
  int64_t default_power_limit_mw = kUnknown;
  int64_t celsius = kUnknown;
  int64_t reasons = kUnknown;

  static constexpr const char* kTable = "raw_gpu_state";
  auto row() const {
    return std::tuple(process, device, time_ns, sm_mhz, max_sm_mhz, memory_mhz, power_mw, power_limit_mw,
                      default_power_limit_mw, celsius, reasons);
  }
};

// The numbers are part of the format.
enum class HostState : uint8_t { kRunning, kGil, kGc, kLock, kFile, kSocket, kSleep, kChild };

struct ThreadState {
  ThreadId thread{};
  int64_t time_ns = 0;
  int64_t weight_ns = 0;
  HostState state{};
  ThreadId holder{kUnknown};

  static constexpr const char* kTable = "raw_thread_state";
  auto row() const { return std::tuple(thread, time_ns, weight_ns, state, holder); }
};

struct CoreWait {
  ThreadId thread{};
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  int64_t waited_ns = 0;
  int64_t cores = kUnknown;
  int64_t quota_millicores = kUnknown;
  int64_t threads = kUnknown;

  static constexpr const char* kTable = "raw_core_wait";
  auto row() const {
    return std::tuple(thread, start_ns, duration(start_ns, end_ns), waited_ns, cores, quota_millicores,
                      threads);
  }
};

struct ClockReading {
  ProcessId process{};
  int64_t time_ns = 0;
  int64_t realtime_ns = kUnknown;
  int64_t monotonic_ns = kUnknown;

  static constexpr const char* kTable = "raw_clock";
  auto row() const { return std::tuple(process, time_ns, realtime_ns, monotonic_ns); }
};

}  // namespace gpuinject::schema
