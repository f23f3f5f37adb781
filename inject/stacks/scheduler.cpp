#include "inject/stacks/scheduler.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "schema/environment.h"

namespace gpuinject::inject {
namespace {

using schema::HostState;

// As many as the file starts with, in decimal or hexadecimal.
std::vector<int64_t> numbers_in(const std::string& text) {
  std::vector<int64_t> numbers;
  char* end = nullptr;
  for (const char* next = text.c_str();; next = end) {
    const auto number = static_cast<int64_t>(std::strtoull(next, &end, 0));
    if (end == next) return numbers;
    numbers.push_back(number);
  }
}

std::string task_file(pid_t tid, const char* name) {
  return schema::read_small_file(fmt::format("/proc/self/task/{}/{}", tid, name));
}

HostState state_in(int64_t call, int64_t first_argument) {
  struct stat file {};
  switch (call) {
    case SYS_futex:
      return HostState::kLock;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return HostState::kSleep;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
      return first_argument == 0 ? HostState::kSleep : HostState::kSocket;
#ifdef SYS_poll
    case SYS_poll:
    case SYS_epoll_wait:
#endif
    case SYS_ppoll:
    case SYS_epoll_pwait:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
      return HostState::kSocket;
    case SYS_wait4:
    case SYS_waitid:
      return HostState::kChild;
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
      return fstat(static_cast<int>(first_argument), &file) == 0 &&
                     (S_ISSOCK(file.st_mode) || S_ISFIFO(file.st_mode))
                 ? HostState::kSocket
                 : HostState::kFile;
    case SYS_ioctl:
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_brk:
      return HostState::kRunning;  // the driver's or the kernel's own locks are part of the work
    default:
      return HostState::kFile;  // also a fault on a page of a mapped file
  }
}

// In thousandths of a core: the tightest quota of the process's group and of those above it.
int64_t read_quota() {
  const std::string groups = "\n" + schema::read_small_file("/proc/self/cgroup");
  int64_t tightest = schema::kUnknown;
  for (const auto& [mark, top] : {std::pair{"\n0::", "/sys/fs/cgroup"},
                                  {":cpu:", "/sys/fs/cgroup/cpu"},
                                  {":cpu,cpuacct:", "/sys/fs/cgroup/cpu"}}) {
    const size_t found = groups.find(mark);
    if (found == std::string::npos) continue;
    const size_t start = found + std::string_view(mark).size();
    for (std::filesystem::path group = groups.substr(start, groups.find('\n', start) - start);;
         group = group.parent_path()) {
      const auto file = [&, top = top](const char* name) {
        return schema::read_small_file(top + (group / name).string());
      };
      const std::vector<int64_t> limit =
          numbers_in(file("cpu.max") + file("cpu.cfs_quota_us") + file("cpu.cfs_period_us"));
      if (limit.size() == 2 && limit[0] > 0 && limit[1] > 0 &&
          (tightest < 0 || 1000 * limit[0] / limit[1] < tightest))
        tightest = 1000 * limit[0] / limit[1];
      if (!group.has_relative_path()) break;
    }
  }
  return tightest;
}

}  // namespace

std::optional<KernelView> view_thread(pid_t tid) {
  const std::string text = task_file(tid, "syscall");
  if (text.starts_with("running")) return KernelView{HostState::kRunning};
  const std::vector<int64_t> call = numbers_in(text);
  if (call.size() < 2) return {};
  return KernelView{state_in(call[0], call[1]), static_cast<uintptr_t>(call[1])};
}

std::optional<int64_t> run_queue_delay_ns(pid_t tid) {
  const std::vector<int64_t> times = numbers_in(task_file(tid, "schedstat"));
  return times.size() < 2 ? std::nullopt : std::optional(times[1]);
}

void describe_cores(pid_t tid, schema::CoreWait& wait) {
  static const int64_t quota = read_quota();
  wait.quota_millicores = quota;
  if (cpu_set_t cores; sched_getaffinity(tid, sizeof cores, &cores) == 0) wait.cores = CPU_COUNT(&cores);
  // The folder has a link for each thread, besides the usual two.
  if (struct stat tasks{}; stat("/proc/self/task", &tasks) == 0)
    wait.threads = static_cast<int64_t>(tasks.st_nlink) - 2;
}

}  // namespace gpuinject::inject
