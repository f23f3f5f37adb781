#include "analyze/model/reading/read_trace.h"

#include <fmt/core.h>

#include <mutex>

#include "analyze/base/error.h"
#include "analyze/base/parallel.h"
#include "analyze/model/names/short_names.h"
#include "analyze/model/reading/link.h"
#include "analyze/model/reading/queries.h"
#include "analyze/model/select.h"

namespace gpuinject::analyze {
namespace {

// Fewer are read in about the time that it takes to connect.
constexpr int64_t kRecordsWorthMoreConnections = 20'000;
// Connecting is most of the work on a small file, so it is done for many side by side.
constexpr size_t kFilesOpenAtOnce = 64;

struct FileLoad {
  const TraceFile* file = nullptr;
  int64_t origin_unix_ns = 0;
  FileCatalog catalog;
  // A file that is small or growing is read through one connection, in one transaction, by one thread.
  bool in_parts = false;
  std::optional<schema::Database> snapshot;
  std::string failure;

  // Runs `read` unless the file has failed, and takes an error as its failure.
  template <class Read>
  void attempt(Read read) {
    static std::mutex failure_mutex;
    if (const std::lock_guard lock(failure_mutex); !failure.empty()) return;
    try {
      if (snapshot) return read(*snapshot);
      schema::Database database = file->connect_to_tables();
      read(database);
    } catch (const schema::DatabaseError& error) {
      const std::lock_guard lock(failure_mutex);
      failure = describe_failure(file->path(), error);
    }
  }
};

std::vector<FileLoad> loads_for(const TraceFiles& files, Trace& trace) {
  std::vector<FileLoad> loads;
  trace.origin_unix_ns = kForever * 2;
  for (const auto& file : files.files) {
    loads.push_back({file.get(), std::clamp<int64_t>(file->origin_unix_ns(), 0, kForever)});
    trace.origin_unix_ns = std::min(trace.origin_unix_ns, loads.back().origin_unix_ns);
  }
  return loads;
}

void read_catalogs(std::span<FileLoad> loads, CatalogReader& reader, int64_t origin_unix_ns) {
  parallel_for(loads.size(), [&](size_t index) {
    loads[index].attempt([&](schema::Database& database) {
      database.execute("BEGIN; SELECT 1 FROM raw_trace");
      loads[index].snapshot = std::move(database);
    });
  });
  for (FileLoad& load : loads) {
    load.attempt([&](schema::Database& database) {
      load.catalog = reader.read(database, *load.file, load.origin_unix_ns - origin_unix_ns);
    });
    load.in_parts = !load.file->is_live() && load.catalog.records >= kRecordsWorthMoreConnections;
    if (load.in_parts) load.snapshot.reset();
  }
}

void read_all_records(std::span<FileLoad> loads, Trace& trace, std::vector<BigVector<LooseSync>>& syncs) {
  int64_t records = 0;
  for (const FileLoad& load : loads) records += load.catalog.records;
  Progress progress("Reading the trace", records);
  syncs.resize(trace.processes.size());
  parallel_for(loads.size() * kRecordParts, [&](size_t task) {
    FileLoad& load = loads[task / kRecordParts];
    const size_t first = task % kRecordParts;
    if (!load.in_parts && first > 0) return;
    const auto wanted = [&](Index process) { return trace.filter.takes(trace.processes[process].info); };
    if (!trace.filter.limits_processes() || std::ranges::any_of(load.catalog.own_processes, wanted)) {
      load.attempt([&](schema::Database& database) {
        for (size_t part = first; part < (load.in_parts ? first + 1 : kRecordParts); ++part)
          read_records(static_cast<RecordPart>(part), database, load.catalog, trace, syncs, progress);
      });
    }
    if (!load.in_parts) load.snapshot.reset();
  });
}

void drop_failed_files(const std::vector<FileLoad>& loads, Trace& trace) {
  size_t failed = 0;
  for (const FileLoad& load : loads) {
    if (load.failure.empty()) continue;
    if (++failed == loads.size()) throw UserError(load.failure);
    trace.unreadable.push_back(load.failure);
    std::erase_if(trace.processes, [&](const Process& process) { return process.file == load.file->path(); });
  }
}

void shorten_names(Trace& trace) {
  std::vector<std::string> names;
  for (const OperationName& name : trace.operation_names) {
    if (name.kind == OperationKind::kKernel) names.push_back(name.name);
  }
  std::vector<std::string> short_names = short_kernel_names(names);
  auto next = short_names.begin();
  for (OperationName& name : trace.operation_names) {
    if (name.kind == OperationKind::kKernel) name.short_name = std::move(*next++);
  }
}

}  // namespace

Trace read_trace(const TraceFiles& files, const Filter& filter) {
  Trace trace{.path = files.path, .filter = filter, .unreadable = files.unreadable};
  std::vector<FileLoad> loads = loads_for(files, trace);
  std::vector<BigVector<LooseSync>> syncs;
  CatalogReader reader(trace);
  for (size_t first = 0; first < loads.size(); first += kFilesOpenAtOnce) {
    const std::span batch(&loads[first], std::min(kFilesOpenAtOnce, loads.size() - first));
    read_catalogs(batch, reader, trace.origin_unix_ns);
    read_all_records(batch, trace, syncs);
  }
  Progress progress("Ordering the records", static_cast<int64_t>(trace.processes.size()));
  parallel_for(trace.processes.size(), [&](size_t index) {
    if (filter.device) keep_device(trace.processes[index], *filter.device);
    link_process(trace, trace.processes[index], std::move(syncs[index]));
    progress.advance(1);
  });
  drop_failed_files(loads, trace);
  std::stable_sort(
      trace.processes.begin(), trace.processes.end(),
      [](const Process& left, const Process& right) { return left.info.rank < right.info.rank; });
  shorten_names(trace);
  return trace;
}

}  // namespace gpuinject::analyze
