#include "analyze/cli/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>
#include <filesystem>
#include <set>

#include "analyze/base/error.h"
#include "analyze/base/permissions.h"
#include "schema/liveness.h"
#include "schema/side_files.h"

namespace gpuinject::analyze {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferBytes = size_t{256} << 10;
constexpr mode_t kMode = 0666;  // less the umask

std::string hidden_name_beside(const fs::path& path) {
  return path.parent_path() / fmt::format(".gpuanalyze.{}.tmp", getpid());
}

void check_may_replace(const std::string& path, bool force) {
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(path, ignored))) return;
  if (!force) throw UserError(path + " exists. Choose another name, or add --force to replace it.");
  if (schema::is_live(path))
    throw UserError(path + " is a trace that is still being written. Choose another name.");
}

}  // namespace

OutputFile::OutputFile(std::string path, bool force) : path_(std::move(path)), force_(force) {
  std::error_code ignored;
  if (path_.empty() || fs::is_directory(path_, ignored)) {
    throw UserError(fmt::format("'{}' is not the name of a file. Give one after -o.", path_));
  }
  if (path_ == "-" || path_ == "/dev/stdout") {
    is_stream_ = true;
    file_.emplace(dup(STDOUT_FILENO));
  } else if (fs::is_other(path_, ignored)) {
    is_stream_ = true;
    file_.emplace(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    check_may_replace(path_, force_);
    // A file without a name vanishes even on a kill. It is named through /proc.
    const fs::path folder = fs::absolute(path_).parent_path();
    file_.emplace(fs::exists("/proc/self/fd", ignored)
                      ? open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kMode)
                      : -1);
    if (file_->number() < 0) {
      temporary_path_ = hidden_name_beside(path_);
      file_.emplace(open(temporary_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kMode));
    }
  }
  if (file_->number() < 0) fail();
  if (!is_stream_) copy_permissions(path_, *file_);
}

OutputFile::~OutputFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void OutputFile::fail() const {
  throw UserError(fmt::format("cannot write {}: {}. Check that its folder exists, is writable and has room.",
                              path_, std::strerror(errno)));
}

void OutputFile::check_is_not_among(const TraceFiles& inputs) const {
  std::set<std::string> paths;
  for (const auto& input : inputs.files) paths.insert(input->path());
  for (const auto& entry : inputs.path_of_process) paths.insert(entry.second);
  for (const std::string& input : paths) {
    std::error_code ignored;
    if (is_stream_ || !fs::equivalent(input, path_, ignored)) continue;
    throw UserError(path_ + " is one of the traces being read. Choose another name for the output.");
  }
}

void OutputFile::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(file_->number(), rest.data(), rest.size()));
    if (count < 0) fail();
    rest.remove_prefix(count);
  }
  buffer_.clear();
}

void OutputFile::write(std::string_view bytes) {
  buffer_.append(bytes);
  if (buffer_.size() >= kBufferBytes) flush();
}

void OutputFile::write(const ScratchFile& content) {
  std::string piece(kBufferBytes, '\0');
  for (int64_t offset = 0; offset < content.size();) {
    const size_t count = content.read(offset, piece);
    if (count == 0) fail();
    write({piece.data(), count});
    offset += static_cast<int64_t>(count);
  }
}

void OutputFile::commit() {
  flush();
  if (is_stream_) return;
  check_may_replace(path_, force_);
  if (temporary_path_.empty()) {
    const std::string nameless = fmt::format("/proc/self/fd/{}", file_->number());
    const std::string name = hidden_name_beside(path_);
    if (linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) fail();
    temporary_path_ = name;
  }
  // SQLite would apply the log of the file that is being replaced to the new one.
  for (const char* suffix : schema::kSideSuffixes) {
    if (force_) unlink((path_ + suffix).c_str());
  }
  if (rename(temporary_path_.c_str(), path_.c_str()) != 0) fail();
  temporary_path_.clear();
}

}  // namespace gpuinject::analyze
