#include "analyze/base/scratch_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>

#include "analyze/base/error.h"
#include "schema/environment.h"

namespace gpuinject::analyze {
namespace {

constexpr const char* kScratchName = "/gpuanalyze-XXXXXX";

std::string system_scratch_folder() { return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp"; }

UserError no_scratch_folder() {
  return UserError{fmt::format("cannot make a temporary file in {}: {}. Set TMPDIR to a writable folder.",
                               scratch_folder(), std::strerror(errno))};
}

}  // namespace

std::string scratch_folder() {
  const std::string chosen = schema::variable("TMPDIR");
  return chosen.empty() ? system_scratch_folder() : chosen;
}

Descriptor open_nameless_file() {
  std::string name = scratch_folder() + kScratchName;
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (file.number() < 0) throw no_scratch_folder();
  unlink(name.c_str());
  return file;
}

// A wrong TMPDIR must not keep the user's program from running.
TemporaryFolder::TemporaryFolder() {
  for (const std::string& parent : {scratch_folder(), system_scratch_folder(), std::string(".")}) {
    std::string name = parent + kScratchName;
    if (mkdtemp(name.data()) == nullptr) continue;
    path_ = std::filesystem::absolute(name);
    return;
  }
  throw no_scratch_folder();
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace gpuinject::analyze
