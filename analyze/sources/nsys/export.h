// One Nsight Systems export on its way into the writer.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "analyze/sources/import_target.h"
#include "analyze/sources/table_scanner.h"

namespace gpuinject::analyze::nsys {

// globalPid and globalTid hold the process id in bits 24 to 47, and the thread id below it.
inline int64_t pid_of(int64_t global_id) {
  return global_id == schema::kUnknown ? schema::kUnknown : global_id >> 24 & 0xffffff;
}
inline int64_t tid_of(int64_t global_id) { return global_id & 0xffffff; }
inline int64_t thread_key(int64_t global_tid) { return global_tid & ((int64_t{1} << 48) - 1); }

class Export {
 public:
  Export(TableScanner& tables, schema::Writer& writer);

  TableScanner& tables;
  schema::Writer& writer;
  StreamCatalog streams;
  std::unordered_map<int64_t, std::string> thread_names;  // by thread_key

  // The next value of the row, which is either text or the id of a string.
  std::string_view text(Row& row) const { return row.next_is_text() ? row.text() : string(row.integer()); }
  std::string_view string(int64_t id) const;

  // An export lists every process of the machine, so only those that have records are made. A record that
  // names no process is taken to be the first one's.
  ImportedProcess& process(int64_t pid);
  ImportedProcess* find_process(int64_t pid);
  std::map<int64_t, ImportedProcess>& processes() { return processes_; }

  schema::ThreadId thread(int64_t global_tid);
  const std::unordered_map<int64_t, schema::ThreadId>& threads() const { return threads_; }

 private:
  std::unordered_map<int64_t, std::string> strings_;
  std::map<int64_t, ImportedProcess> processes_;
  std::unordered_map<int64_t, schema::ThreadId> threads_;  // by thread_key
};

// In the order in which they run. Those that describe come last, when it is known which processes matter.
void import_calls(Export& source);
void import_gpu_work(Export& source);
void import_synchronization(Export& source);
void import_memory(Export& source);
void import_nvtx(Export& source);
void import_overheads(Export& source);
void describe_gpus(Export& source);
void describe_processes(Export& source);

// Nsight Systems numbers them one lower than CUPTI.
inline schema::MemoryKind memory_kind_of(int64_t number) {
  const bool known = number >= 0 && number < static_cast<int64_t>(schema::MemoryKind::kManagedStatic);
  return known ? static_cast<schema::MemoryKind>(number + 1) : schema::MemoryKind::kUnknown;
}

}  // namespace gpuinject::analyze::nsys
