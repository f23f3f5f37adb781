#include "inject/store/run_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "inject/support/clock.h"
#include "schema/liveness.h"
#include "schema/side_files.h"

namespace gpuinject::inject {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLongestLockWaitNs = 10 * kSecond;

bool is_taken(const fs::path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

bool is_empty_file(const fs::path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
}

bool is_still_at(int descriptor, const fs::path& path) {
  struct stat held {};
  struct stat named {};
  return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

// trace.db with ".1" is trace.1.db.
fs::path with_infix(const fs::path& wanted, const std::string& infix) {
  return wanted.parent_path() / (wanted.stem().string() + infix + wanted.extension().string());
}

// The infixes of the files that are named after `wanted`; the empty one stands for that file itself.
std::vector<std::string> infixes_in_use(const fs::path& wanted) {
  const std::string stem = wanted.stem();
  const std::string extension = wanted.extension();
  std::vector<std::string> infixes;
  std::error_code unlistable;
  for (const auto& entry : fs::directory_iterator(wanted.parent_path(), unlistable)) {
    const std::string name = entry.path().filename();
    if (name.size() < stem.size() + extension.size() || !name.starts_with(stem) || !name.ends_with(extension))
      continue;
    std::string infix = name.substr(stem.size(), name.size() - stem.size() - extension.size());
    if ((infix.empty() || infix[0] == '.') && !schema::has_side_suffix(infix))
      infixes.push_back(std::move(infix));
  }
  return infixes;
}

// The N of ".N" and of ".N.HOST.PID".
std::optional<int64_t> aside_number(const std::string& infix) {
  return infix.empty() ? std::nullopt : schema::parse_integer(infix.substr(1, infix.find('.', 1) - 1));
}

std::string run_id_for(const fs::path& wanted, const schema::RunKey& key) {
  if (key.is_unique) return key.text;
  const std::string prefix = key.text + '@';
  for (const std::string& infix : infixes_in_use(wanted)) {
    const fs::path file = with_infix(wanted, infix);
    std::string run_id = schema::is_live(file) ? schema::run_id_of(file).value_or("") : "";
    if (run_id.starts_with(prefix)) return run_id;
  }
  return prefix + std::to_string(unix_ns());
}

// False if the run is still live, or cannot be moved.
bool move_run_aside(const fs::path& wanted, const std::string& run_id) {
  std::vector<std::string> members;
  int64_t number = 1;
  for (const std::string& infix : infixes_in_use(wanted)) {
    const fs::path file = with_infix(wanted, infix);
    constexpr int64_t kLargestNumber = 1'000'000'000;
    if (const auto used = aside_number(infix); used && *used < kLargestNumber)
      number = std::max(number, *used + 1);
    if (!infix.empty() && (run_id.empty() || schema::run_id_of(file) != run_id)) continue;
    if (schema::is_live(file)) return false;
    members.push_back(infix);
  }
  for (const std::string& infix : members) {
    const std::string from = with_infix(wanted, infix);
    const std::string to = with_infix(wanted, fmt::format(".{}{}", number, infix));
    if (is_taken(to) || rename(from.c_str(), to.c_str()) != 0) continue;
    for (const char* suffix : schema::kSideSuffixes) rename((from + suffix).c_str(), (to + suffix).c_str());
  }
  return !is_taken(wanted);
}

}  // namespace

// Where the lock cannot be had, the process goes on: installing a file never replaces another.
NameLock::NameLock(const fs::path& wanted)
    : path_(wanted.parent_path() / ("." + wanted.filename().string() + ".lock")) {
  for (const int64_t deadline_ns = steady_ns() + kLongestLockWaitNs; steady_ns() < deadline_ns;
       pause_briefly()) {
    const int descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) return;
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const bool locked = fcntl(descriptor, F_OFD_SETLK, &lock) == 0;
    const bool has_no_locks = !locked && errno != EAGAIN && errno != EACCES;
    if (has_no_locks || (locked && is_still_at(descriptor, path_))) {
      descriptor_ = descriptor;
      return;
    }
    close(descriptor);
  }
}

NameLock::~NameLock() {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(descriptor_);
}

fs::path name_for_this_process(const fs::path& wanted) {
  const std::string infix = fmt::format(".{}.{}", schema::host_name(), getpid());
  fs::path path = with_infix(wanted, infix);
  // exec keeps the process id, and containers repeat them.
  for (int copy = 2; is_taken(path); ++copy) path = with_infix(wanted, fmt::format("{}.{}", infix, copy));
  return path;
}

ChosenFile choose_file(const fs::path& wanted, const schema::RunKey& key) {
  const std::string run_id = run_id_for(wanted, key);
  if (!is_taken(wanted) || is_empty_file(wanted)) return {wanted, run_id};
  const std::optional<std::string> owner = schema::run_id_of(wanted);
  if (owner == run_id) return {name_for_this_process(wanted), run_id};
  if (owner && move_run_aside(wanted, *owner)) return {wanted, run_id};
  const fs::path other = name_for_this_process(wanted);
  return {other, run_id,
          fmt::format("{} {}, so this process writes {}. Set GPUINJECT_OUTPUT to choose another name.",
                      wanted.string(),
                      owner ? "belongs to another run that is still going" : "exists and is not a trace",
                      other.string())};
}

void remove_side_files(const fs::path& trace) {
  for (const char* suffix : schema::kSideSuffixes) unlink((trace.string() + suffix).c_str());
}

}  // namespace gpuinject::inject
