#pragma once

#include <string>

#include "analyze/cli/nvprof/flags.h"

namespace gpuinject::analyze::nvprof {

// Keeps the file that -f -o replaces out of the tracer's way, and puts it back if nothing replaces it.
class OldExport {
 public:
  // Throws a UserError if there is a file that may not be replaced.
  explicit OldExport(const Flags& flags);
  OldExport(const OldExport&) = delete;
  ~OldExport();

 private:
  std::string path_;
  std::string hidden_path_;  // empty if there was no file
};

}  // namespace gpuinject::analyze::nvprof
