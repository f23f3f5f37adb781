#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analyze/base/descriptor.h"
#include "analyze/base/scratch_file.h"
#include "analyze/base/text_sink.h"
#include "analyze/sources/trace_files.h"

namespace gpuinject::analyze {

// A file that appears whole at commit(), or not at all. "-" is standard output. Failures are UserError.
class OutputFile {
 public:
  // Refuses a file that exists unless `force` is set, so make it before the long work.
  OutputFile(std::string path, bool force);
  ~OutputFile();

  // Refuses to replace one of `inputs`, even by force.
  void check_is_not_among(const TraceFiles& inputs) const;

  void write(std::string_view bytes);
  void write(const ScratchFile& content);
  TextSink sink() {
    return [this](std::string_view bytes) { write(bytes); };
  }
  void commit();

  const std::string& path() const { return path_; }

 private:
  void flush();
  [[noreturn]] void fail() const;

  std::string path_;
  bool force_;
  bool is_stream_ = false;
  std::string temporary_path_;  // empty while the file has no name
  std::optional<Descriptor> file_;
  std::string buffer_;
};

}  // namespace gpuinject::analyze
