// Where temporary files go. Failures are UserError.
#pragma once

#include <filesystem>

#include "analyze/base/descriptor.h"

namespace gpuinject::analyze {

// TMPDIR, else /var/tmp, else /tmp, which comes last because it is often held in memory.
std::string scratch_folder();

// It has no name, so it vanishes however the program ends.
Descriptor open_nameless_file();

// For files that another process must reach by name. It is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gpuinject::analyze
