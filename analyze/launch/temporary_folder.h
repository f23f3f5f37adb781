#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "analyze/support/error.h"
#include "schema/environment.h"

namespace gpuinject::analyze {

// For files that another process must reach by name. It is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    for (const std::string& parent : {schema::variable("TMPDIR"), std::string("/tmp"), std::string(".")}) {
      std::string pattern = parent + "/gpuanalyze-XXXXXX";
      if (parent.empty() || mkdtemp(pattern.data()) == nullptr) continue;
      path_ = std::filesystem::absolute(pattern);
      return;
    }
    throw UserError("cannot make a temporary folder. Set TMPDIR to a folder that you can write.");
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gpuinject::analyze
