// Which file a process writes. A run's first process takes the name that was asked for, such as trace.db, and
// the others trace.HOST.PID.db. A new run moves a finished one aside, to trace.1.db and trace.1.HOST.PID.db.
#pragma once

#include <filesystem>
#include <string>

#include "schema/environment.h"

namespace gpuinject::inject {

// Lets one process at a time choose and create a file with this name.
class NameLock {
 public:
  explicit NameLock(const std::filesystem::path& wanted);
  NameLock(const NameLock&) = delete;
  ~NameLock();

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

struct ChosenFile {
  std::filesystem::path path;
  std::string run_id;
  std::string remark;  // why it is not the name that the user expects
};

// Needs the NameLock. Nothing is at the path that it returns, or an empty file.
ChosenFile choose_file(const std::filesystem::path& wanted, const schema::RunKey& key);

// A free name for one more process.
std::filesystem::path name_for_this_process(const std::filesystem::path& wanted);

// SQLite would take the side files of a deleted trace for those of a new one with its name.
void remove_side_files(const std::filesystem::path& trace);

}  // namespace gpuinject::inject
