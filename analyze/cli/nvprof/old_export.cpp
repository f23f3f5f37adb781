#include "analyze/cli/nvprof/old_export.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "analyze/base/error.h"
#include "analyze/base/permissions.h"
#include "analyze/cli/print.h"
#include "schema/liveness.h"
#include "schema/settings.h"
#include "schema/side_files.h"

namespace gpuinject::analyze::nvprof {
namespace {

namespace fs = std::filesystem;

bool move_with_side_files(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return false;
  for (const char* suffix : schema::kSideSuffixes)
    std::rename((from + suffix).c_str(), (to + suffix).c_str());
  return true;
}

}  // namespace

// With %p in its name, the file is known only to the process that makes it.
OldExport::OldExport(const Flags& flags) {
  if (flags.export_file.empty()) return;
  const std::optional<std::string> path = schema::expand_output_pattern(flags.export_file);
  if (!path)
    throw UserError(fmt::format("-o '{}': only %p, %h, %q{{VAR}} and %% can be expanded", flags.export_file));
  path_ = *path;
  if (!fs::exists(path_)) return;
  if (!flags.force)
    throw UserError(fmt::format("{} exists. Give -f to replace it, or choose another name.", path_));
  if (!fs::is_regular_file(path_) || schema::is_live(path_))
    throw UserError(fmt::format("{} is in use or is not a file. Choose another name.", path_));
  hidden_path_ = fs::path(path_).replace_filename(fmt::format(".gpuanalyze.{}.old", getpid()));
  if (!move_with_side_files(path_, hidden_path_))
    throw UserError(fmt::format("cannot replace {}: {}. Choose another name.", path_, std::strerror(errno)));
}

OldExport::~OldExport() {
  if (hidden_path_.empty()) return;
  if (access(path_.c_str(), F_OK) != 0) {
    const std::string& place = move_with_side_files(hidden_path_, path_) ? path_ : hidden_path_;
    print_message("nothing replaces the earlier file, so it is kept: " + place);
    return;
  }
  copy_permissions(hidden_path_, Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC)));
  unlink(hidden_path_.c_str());
  for (const char* suffix : schema::kSideSuffixes) unlink((hidden_path_ + suffix).c_str());
}

}  // namespace gpuinject::analyze::nvprof
