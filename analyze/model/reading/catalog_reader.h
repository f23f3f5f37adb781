// The first step of loading: the small tables of each file, with names merged across files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "analyze/model/trace.h"
#include "analyze/sources/trace_files.h"
#include "schema/intern_cache.h"

namespace gpuinject::analyze {

// From the row ids of one table to what they became.
template <class Target>
class RowMap {
 public:
  void set(int64_t id, Target target) {
    // The writer numbers rows without gaps, but a trace that keeps only its end has lost the early ones.
    constexpr int64_t kLargestDenseId = int64_t{1} << 21;
    if (id < 0) throw damaged();
    if (id > kLargestDenseId) return void(late_targets_[id] = target);
    if (static_cast<size_t>(id) >= targets_.size()) targets_.resize(id + 1);
    targets_[id] = target;
  }
  const Target& operator[](int64_t id) const {
    if (static_cast<uint64_t>(id) < targets_.size() && targets_[id]) return *targets_[id];
    const auto found = late_targets_.find(id);
    if (found == late_targets_.end()) throw damaged();
    return found->second;
  }

 private:
  static schema::DatabaseError damaged() {
    return {SQLITE_CORRUPT, "a record refers to a row that does not exist"};
  }

  std::vector<std::optional<Target>> targets_;
  std::unordered_map<int64_t, Target> late_targets_;
};

// An entry of one of a process's arrays.
struct InProcess {
  Index process = 0;
  Index index = 0;
};

struct FileCatalog {
  struct Label {
    InProcess thread;
    Index name = 0;
  };

  Time shift = 0;  // from the file's clock to the trace's
  int64_t records = 0;
  std::vector<Index> own_processes;
  RowMap<Index> processes;
  RowMap<InProcess> threads;
  RowMap<InProcess> sites;
  RowMap<InProcess> streams;
  RowMap<Index> configs;
  RowMap<Label> labels;
  RowMap<Index> stacks;
  RowMap<Index> origins;
  schema::IntegersMap<3, Index> nodes;  // from a process, a graph and a node to Process::node_origins

  Index origin(int64_t id) const { return id == kUnknown ? kNone : origins[id]; }
  // kUnknown stays so.
  Time time(int64_t file_time) const {
    return file_time > -schema::kLatestTime && file_time < schema::kLatestTime ? file_time + shift : kUnknown;
  }
};

// The entries that every Trace has, so that records can be read on several threads without adding names.
Index copy_name(CopyDirection direction);
Index memset_name();
Index graph_name();

class CatalogReader {
 public:
  explicit CatalogReader(Trace& trace);

  // Adds the file's processes, without their records.
  FileCatalog read(schema::Database& database, const TraceFile& file, Time shift);

 private:
  void read_processes(const TraceFile& file);
  void read_streams(const TraceFile& file);
  void read_sites();
  void read_configs();
  void read_labels();
  void read_stacks();
  void read_origins();
  void read_facts();
  Index gpu_of(const TraceFile& file, Index process, const schema::Device& device);
  schema::Statement query(std::string_view name);

  Trace& trace_;
  schema::Database* database_ = nullptr;
  FileCatalog catalog_;
  std::unordered_map<std::string, Index> gpus_, call_names_, kernel_names_, range_names_;
  schema::IntegersMap<14, Index> configs_;
  std::unordered_map<std::string, Index> frames_;
  std::unordered_map<uint64_t, Index> stacks_;
};

}  // namespace gpuinject::analyze
