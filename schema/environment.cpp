#include "schema/environment.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <ctime>

namespace gpuinject::schema {
namespace {

// Fields of /proc/PID/stat, numbered as in proc(5).
constexpr int kParentField = 4;
constexpr int kStartTimeField = 22;

std::string status_field(const std::string& pid, int field) {
  const std::string status = read_small_file("/proc/" + pid + "/stat");
  size_t space = status.rfind(')');  // the name before it can hold spaces
  for (int index = 2; index < field && space != std::string::npos; ++index)
    space = status.find(' ', space + 1);
  if (space == std::string::npos) return {};
  return status.substr(space + 1, status.find(' ', space + 1) - space - 1);
}

// These launchers give each rank a session of its own, so the session leader's parent is the launcher.
std::string local_launcher() {
  const std::string pid = status_field(std::to_string(getsid(0)), kParentField);
  return fmt::format("{}-{}-{}", host_name(), pid, status_field(pid, kStartTimeField));
}

std::optional<RunKey> torchrun_key() {
  constexpr size_t kUuidLength = 36;
  const std::string id = variable("TORCHELASTIC_RUN_ID");
  if (id.empty()) return std::nullopt;
  if (id.size() == kUuidLength) return RunKey{"torchrun-" + id, true};
  // An id that the user chose, or "none", comes again in the next run. The agent's log folder does not.
  const std::string error_file = variable("TORCHELASTIC_ERROR_FILE");
  const size_t attempt = error_file.rfind("/attempt_");
  if (attempt != std::string::npos && variable("LOCAL_WORLD_SIZE") == variable("WORLD_SIZE")) {
    return RunKey{fmt::format("torchrun-{}-{}", host_name(), error_file.substr(0, attempt)), true};
  }
  return RunKey{fmt::format("torchrun-{}-{}:{}", id, variable("MASTER_ADDR"), variable("MASTER_PORT"))};
}

std::optional<RunKey> mpi_key() {
  for (const char* name : {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID", "PMI_KVSNAME"}) {
    const std::string job = variable(name);
    if (!job.empty()) return RunKey{"mpi-" + job, true};
  }
  // MPICH's launcher names no job.
  const std::string local_ranks = variable("MPI_LOCALNRANKS");
  if (local_ranks.empty()) return std::nullopt;
  if (local_ranks == variable("PMI_SIZE")) return RunKey{"mpi-" + local_launcher(), true};
  return RunKey{fmt::format("mpi-{}-{}", variable("SLURM_JOB_ID"), variable("PMI_SIZE"))};
}

std::optional<RunKey> slurm_key() {
  // Slurm numbers the batch script and the interactive shell from the top. Those, like a step that has a
  // terminal, hold many runs.
  constexpr int64_t kFirstSpecialStep = 0xfffffff0;
  const auto step = parse_integer(variable("SLURM_STEP_ID"));
  if (!step || *step < 0 || *step >= kFirstSpecialStep || !variable("SLURM_PTY_PORT").empty())
    return std::nullopt;
  return RunKey{fmt::format("slurm-{}.{}", variable("SLURM_JOB_ID"), *step), true};
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

std::string read_small_file(const std::string& path) {
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  std::array<char, 1024> block{};
  for (ssize_t size = 0; (size = read(file, block.data(), block.size())) > 0;)
    text.append(block.data(), size);
  close(file);
  return text;
}

bool is_on_network(const std::string& folder) {
  constexpr uint32_t kNfs = 0x6969, kSmb = 0x517b, kSmb2 = 0xfe534d42, kCifs = 0xff534d42,
                     kLustre = 0x0bd00bd0, kGpfs = 0x47504653, kCeph = 0x00c36400, kBeegfs = 0x19830326,
                     kFuse = 0x65735546, kAfs = 0x5346414f, kKernelAfs = 0x6b414653, kPanfs = 0xaad7aaea,
                     kWeka = 0x18031977, kOcfs2 = 0x7461636f, kGfs2 = 0x01161970;
  constexpr uint32_t kTypes[] = {kNfs,  kSmb, kSmb2,      kCifs,  kLustre, kGpfs,  kCeph, kBeegfs,
                                 kFuse, kAfs, kKernelAfs, kPanfs, kWeka,   kOcfs2, kGfs2};
  constexpr uint32_t kPlan9 = 0x01021997;
  struct statfs status {};
  if (statfs(folder.c_str(), &status) != 0) return false;
  const auto type = static_cast<uint32_t>(status.f_type);
  // WSL reaches Windows's drives by 9p. Sandboxes give that name to local folders too.
  if (type == kPlan9)
    return read_small_file("/proc/sys/kernel/osrelease").find("icrosoft") != std::string::npos;
  return std::ranges::find(kTypes, type) != std::end(kTypes);
}

std::optional<int64_t> launcher_rank() {
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID"}) {
    if (const auto rank = parse_integer(variable(name))) return rank;
  }
  return slurm_key() ? parse_integer(variable("SLURM_PROCID")) : std::nullopt;
}

std::optional<RunKey> launcher_run_key() {
  // Where one launcher starts another, the innermost unique id names the run.
  std::optional<RunKey> first;
  for (const auto& key : {torchrun_key(), mpi_key(), slurm_key()}) {
    if (key && key->is_unique) return key;
    if (!first) first = key;
  }
  return first;
}

RunKey run_key() {
  const std::string name = variable(kRunVariable);
  if (!name.empty()) return {name, true};
  return launcher_run_key().value_or(RunKey{fmt::format("group-{}-{}", host_name(), getpgrp())});
}

std::string new_run_name() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return fmt::format("{}-{}-{}.{:09}", host_name(), getpid(), now.tv_sec, now.tv_nsec);
}

}  // namespace gpuinject::schema
