#include "analyze/cli/nvprof/log.h"

#include <fmt/core.h>

#include <utility>

#include "analyze/base/error.h"
#include "analyze/cli/print.h"
#include "schema/settings.h"

namespace gpuinject::analyze::nvprof {

Log::Log(std::string pattern) : pattern_(std::move(pattern)) {
  stream_ = pattern_ == "%1" ? stdout : pattern_ == "%2" ? stderr : nullptr;
  if (stream_ == nullptr) const OutputFile trial(path_for(0), true);
}

// %p is the traced process, not this one.
std::string Log::path_for(int64_t pid) const {
  std::string pattern = pattern_;
  for (size_t at = pattern.find('%'); at != std::string::npos; at = pattern.find('%', at)) {
    if (pattern.compare(at, 2, "%p") == 0) {
      pattern.replace(at, 2, std::to_string(pid));
    } else {
      at += 2;
    }
  }
  const std::optional<std::string> path = schema::expand_output_pattern(pattern);
  if (!path)
    throw UserError(fmt::format("--log-file '{}': only %p, %h, %q{{VAR}} and %% can be expanded", pattern_));
  return *path;
}

void Log::write(int64_t pid, std::string_view text) {
  constexpr size_t kMostPending = 1 << 16;
  if (stream_ != nullptr) {
    pending_ += text;
    if (pending_.size() > kMostPending) write_text(stream_, std::exchange(pending_, {}));
    return;
  }
  if (std::exchange(last_pid_, pid) != pid) {
    const std::string path = path_for(pid);
    last_file_ = &files_.try_emplace(path, path, true).first->second;
  }
  last_file_->write(text);
}

void Log::commit(const TraceFiles& inputs) {
  if (stream_ != nullptr) {
    write_text(stream_, std::exchange(pending_, {}));
    std::fflush(stream_);
  }
  for (auto& entry : files_) {
    entry.second.check_is_not_among(inputs);
    entry.second.commit();
  }
}

}  // namespace gpuinject::analyze::nvprof
