// A run in memory: all its processes on one clock, with the filters applied.
//
// Filters remove whole processes and devices. Otherwise records stay, so that a GPU busy with other work is
// not taken for idle: tables count what is `selected`, and time is measured inside the `window`.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "analyze/base/big_vector.h"
#include "analyze/model/call_kinds.h"
#include "analyze/model/events.h"
#include "analyze/model/filter.h"
#include "schema/origin_writer.h"

namespace gpuinject::analyze {

// Reports follow ranges inside each other this far, so that their cost does not grow with the depth.
inline constexpr Index kDeepestRange = 128;

struct Thread {
  int64_t tid = 0;
  std::string name;
  BigVector<Range> ranges;  // by start, an enclosing range before those inside it
  bool submits_work = false;
  BigVector<Index> shortcuts;  // for each range one that encloses it; empty unless they nest very deeply
  std::vector<Interval> open_ranges;  // those that never ended, with the ends presumed for them

  // The index of the innermost range that holds `time`, or kNone.
  Index range_at(Time time) const;
  // Visits the ranges that hold `time`, from the innermost, for as long as `visit` returns true.
  template <class Visit>
  void visit_ranges_at(Time time, Visit visit) const {
    Index index = range_at(time);
    for (Index depth = 0; index != kNone && depth < kDeepestRange && visit(ranges[index]); ++depth)
      index = ranges[index].parent;
  }
};

struct Site {
  Index thread = 0;
  Index name = 0;  // in Trace::call_names
  int64_t result = kUnknown;
  CallKind kind{};
};

struct Stream {
  int64_t id = kUnknown;  // unknown for the entry that stands for a whole context
  int64_t context = 0;
  Index gpu = kNone;  // in Trace::gpus
  int64_t device = kUnknown;
  schema::StreamKind kind{};
  std::string name;
  int64_t multiprocessors = kUnknown;  // if its context has only a part of the GPU
};

struct Loss {
  std::string kind;
  std::string detail;
  int64_t count = kUnknown;
};

struct Note {
  std::string code;
  std::string message;
};

struct Process {
  schema::Process info;
  std::string file;
  bool live = false;
  int64_t exit_status = 0;
  int64_t exit_signal = 0;
  std::vector<Thread> threads;
  std::vector<Site> sites;
  std::vector<Stream> streams;

  BigVector<Call> calls;  // by start; packed getters are not here
  BigVector<PackedRun> packed_runs;
  BigVector<uint8_t> packed_bytes;
  BigVector<Operation> operations;     // by `issued`, then by start
  BigVector<Operation> untimed;        // unfinished, or recorded with no times
  BigVector<SyncTarget> sync_targets;  // by call
  BigVector<Allocation> allocations;   // by time
  BigVector<Tensor> tensors;           // by time
  BigVector<Overhead> overheads;       // by start
  BigVector<UnifiedMemoryEvent> unified_memory;
  BigVector<HostFunction> host_functions;    // where the source recorded them
  BigVector<CounterSample> counter_samples;  // these two by device, then by time
  BigVector<schema::GpuState> gpu_states;
  BigVector<StackSample> stack_samples;
  BigVector<HostSample> host_samples;  // these two by time
  BigVector<ThreadState> thread_states;
  BigVector<CoreWait> core_waits;
  // These two are empty once the operations are linked. Until then, the `origin` of an operation in a graph
  // is its node's index in the second, which says from when on each origin holds.
  BigVector<CallOrigin> call_origins;
  std::vector<std::vector<std::pair<Time, Index>>> node_origins;

  bool samples_graphs = false;
  int64_t estimated_operations = 0;
  int64_t graph_runs_without_sample = 0;
  std::set<Index> never_closed;  // names of ranges that the program left open
  std::vector<TracerCost> tracer_costs;
  std::vector<Loss> losses;
  std::vector<Note> notes;
  std::vector<std::string> untraced_calls;

  Time clock_shift = 0;    // what was added to its times, to align its host's clock with the others
  Interval span;           // from its first record to its last
  IntervalSet captures;    // empty if all of it was recorded
  IntervalSet holes;       // where records are missing
  IntervalSet lost_calls;  // where the work on the GPU is known, but not what the host did
  IntervalSet window;      // the part of `span` that the filters select
  // The calls, and the work that they submit, that start in here are selected. It is the window without the
  // time in which the work of a --range drains.
  IntervalSet selection;

  IntervalSet recorded_windows() const { return captures.empty() ? IntervalSet(span) : captures; }
  bool is_captured(Interval time) const {
    return captures.empty() || captures.overlap(time) == time.length();
  }
  const Site& site_of(const Call& call) const { return sites[call.site]; }
  Index thread_of(const Call& call) const { return sites[call.site].thread; }
  CallKind kind_of(const Call& call) const { return sites[call.site].kind; }
  std::span<const Operation> operations_of(const Call& call) const;
  Index first_call_from(Time time) const;
  Index first_operation_issued_from(Time time) const;
  std::span<const Call> calls_in(Interval time) const {
    return {calls.begin() + first_call_from(time.start),
            calls.begin() + first_call_from(std::max(time.start, time.end))};
  }
  std::span<const Operation> operations_issued_in(Interval time) const {
    return {operations.begin() + first_operation_issued_from(time.start),
            operations.begin() + first_operation_issued_from(std::max(time.start, time.end))};
  }
  // "rank 3", or "pid 1234".
  std::string label() const;
};

// A physical GPU, which several processes may share.
struct Gpu {
  schema::Device properties;
  std::string host;
};

// A kernel's name, or the kind of a copy or memset.
struct OperationName {
  std::string name;
  std::string short_name;
  std::string mangled_name;
  OperationKind kind{};
  bool communicates = false;  // a collective, as of NCCL
};

struct KernelConfig {
  Index name = 0;  // in Trace::operation_names
  schema::LaunchConfig launch;

  // 0 where unknown.
  int64_t blocks() const;
  int64_t threads_per_block() const;
  // Static and dynamic together, or kUnknown.
  int64_t shared_bytes() const;
};

struct RangeName {
  std::string name;  // without PyTorch's per-call suffixes
  std::string domain;
  schema::RangeKind kind{};

  bool is_operator() const {
    return kind == schema::RangeKind::kOperator || name.find("::") != std::string::npos;
  }
};

// Where GPU work or a tensor comes from, in the program's own terms.
struct Origin : schema::Origin {
  Index stack = kNone;
  std::string folded_module;  // with a star for the number of a repeated layer: h.*.mlp
  bool shapes_vary = false;   // so those of this work are not known
};

struct StackNode {
  Index caller = kNone;  // in Trace::stacks, and always lower than this node's own index
  Index frame = 0;       // in Trace::frames
};

// The entry of Trace::call_names for polls whose calls the source did not record.
inline constexpr Index kInferredPollName = 0;

struct Trace {
  std::string path;
  Filter filter;
  std::vector<std::string> unreadable;
  std::vector<Process> processes;
  std::vector<Gpu> gpus;
  std::vector<CallName> call_names;
  std::vector<OperationName> operation_names;
  std::vector<KernelConfig> configs;
  std::vector<RangeName> range_names;
  std::vector<schema::Frame> frames;
  std::vector<StackNode> stacks;
  std::vector<Origin> origins;
  int64_t origin_unix_ns = 0;
  IntervalSet window;

  Time wall() const { return window.length(); }
  const CallName& name_of(const Process& process, const Call& call) const {
    return call_names[process.sites[call.site].name];
  }
  int64_t multiprocessors_for(const Process& process, const Operation& operation) const;
  // The share of its GPU's multiprocessors that an operation's blocks take: all where that is unknown, and
  // none for a copy or a collective.
  double share_of_gpu(const Process& process, const Operation& operation) const;
  const OperationName& name_of(const Operation& operation) const { return operation_names[operation.name]; }
  // All is empty for kNone.
  const Origin& origin(Index index) const;
};

}  // namespace gpuinject::analyze
