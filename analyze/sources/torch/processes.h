// Tells apart the processes in a file. The profiler writes one, but other tools join the files of ranks.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "analyze/sources/import_target.h"
#include "analyze/sources/torch/event.h"

namespace gpuinject::analyze::torch {

struct FileProcess : ImportedProcess {
  std::string rank_label;
  bool has_calls = false;
  std::set<int64_t> devices;
  // The start and the end of the GPU work that began last.
  std::pair<int64_t, int64_t> last_work{schema::kUnknown, schema::kUnknown};
};

class FileProcesses {
 public:
  explicit FileProcesses(schema::CatalogWriter& catalog) : catalog_(catalog) { add(); }

  // A lane of a GPU names only its device. Without a label, its events belong to the process that came last.
  FileProcess& of(const Event& event);
  // Whether that rule cannot be trusted, because the processes take turns.
  bool are_mixed() const { return are_mixed_; }
  // `file_rank` is from distributedInfo, which in a joined file is that of one of them.
  void assign_ranks(int64_t file_rank);

  std::deque<FileProcess>& all() { return all_; }

 private:
  FileProcess& add();
  FileProcess& labelled(const std::string& label);
  FileProcess& with_pid(int64_t pid);

  schema::CatalogWriter& catalog_;
  std::deque<FileProcess> all_;
  std::map<std::string, FileProcess*> by_label_;
  std::map<int64_t, FileProcess*> by_pid_;
  bool are_mixed_ = false;
};

}  // namespace gpuinject::analyze::torch
