// Where nvprof's output goes: stderr, stdout, or the files of --log-file.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "analyze/cli/output_file.h"

namespace gpuinject::analyze::nvprof {

class Log {
 public:
  // Throws a UserError now, before the program has run, if the file cannot be written.
  explicit Log(std::string pattern);

  void write(int64_t pid, std::string_view text);
  // Refuses to replace one of `inputs`.
  void commit(const TraceFiles& inputs = {});

 private:
  std::string path_for(int64_t pid) const;

  std::string pattern_;
  std::FILE* stream_ = nullptr;
  std::string pending_;  // for the stream, since stderr has no buffer
  std::map<std::string, OutputFile> files_;
  std::optional<int64_t> last_pid_;
  OutputFile* last_file_ = nullptr;
};

}  // namespace gpuinject::analyze::nvprof
