// What both importers need on top of the writer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "schema/intern_cache.h"
#include "schema/writer.h"

namespace gpuinject::analyze {

// A process, which is stored when the import ends, since only then are its times and its state known.
struct ImportedProcess {
  schema::ProcessId id{};
  schema::Process record;
  int64_t last_call_ns = schema::kUnknown;
  int64_t last_kernel_ns = schema::kUnknown;

  void note(const schema::Call& call) { last_call_ns = std::max(last_call_ns, call.end_ns); }
  void note(const schema::Kernel& kernel) { last_kernel_ns = std::max(last_kernel_ns, kernel.work.end_ns); }

  // Widens the process's life to hold a record.
  void cover(int64_t start_ns, int64_t end_ns) {
    if (start_ns <= -schema::kLatestTime || start_ns >= schema::kLatestTime) return;
    if (record.start_ns == schema::kUnknown || start_ns < record.start_ns) record.start_ns = start_ns;
    record.end_ns = std::max({record.end_ns, start_ns, end_ns < schema::kLatestTime ? end_ns : start_ns});
  }
};

// `damage` says what is missing from a file that is not whole, and is empty otherwise.
void finish_process(schema::Writer& writer, ImportedProcess& process, std::string_view damage);

// Hands out streams such that each context is on one device, also where the source has no context ids or uses
// one id on several devices.
class StreamCatalog {
 public:
  explicit StreamCatalog(schema::CatalogWriter& catalog) : catalog_(catalog) {}

  // Any of the three numbers may be kUnknown.
  schema::StreamId stream(schema::ProcessId process, int64_t device, int64_t context, int64_t stream);

 private:
  schema::CatalogWriter& catalog_;
  schema::IntegersMap<2, int64_t> context_devices_;
  schema::IntegersMap<4, schema::StreamId> streams_;
};

// CUPTI writes "none" as the largest 32-bit number, which some sources print as -1.
inline int64_t id_or_unknown(int64_t id) { return id < 0 || id == UINT32_MAX ? schema::kUnknown : id; }

inline int64_t positive_or_unknown(int64_t value) { return value > 0 ? value : schema::kUnknown; }

// Sets the graph and the node from CUPTI's node id, whose high half is the graph.
void set_graph(schema::GpuWork& work, int64_t graph, int64_t node_id);

// CUPTI gives work that it could not time a start and an end of 0.
inline void drop_missing_times(schema::GpuWork& work) {
  if (work.start_ns == 0 && work.end_ns == 0) work.start_ns = work.end_ns = schema::kUnknown;
}

// The lower-case letters and the digits of a name, so that "cpu_op", "CPU Op" and "cpuOp" are the same.
std::string folded(std::string_view name);

schema::OverheadKind overhead_kind_named(std::string_view name);

}  // namespace gpuinject::analyze
